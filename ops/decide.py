"""Settling a decision. The file is all that changes: the next agenda reads the answer there."""

from ops.night.attended import Attended
from pm.decisions import Decision
from pm.decisions.edit import editing
from pm.errors import NightError


def answer(attended: Attended, id: str, text: str) -> Decision:
    """Record an answer. It reaches the job's next prompt, and lets a blocked or failed job run again."""
    if not text.strip():
        raise NightError("The answer is empty.", f"Give one, or set it aside: `night decide {id} --park`.")
    with editing(attended.workspace) as editor:
        if "status" in editor.find(id).fields:
            editor.put(id, "status", "answered")
        return editor.put(id, "answer", text)


def park(attended: Attended, id: str) -> Decision:
    """Set a decision aside: it is no longer listed or asked again, and may still be answered."""
    with editing(attended.workspace) as editor:
        decision = editor.find(id).decision
        if decision.status not in ("open", "parked"):
            raise NightError(
                f"{decision.id} is {decision.status} already.", "Only an open one can be parked."
            )
        return editor.put(id, "status", "parked")
