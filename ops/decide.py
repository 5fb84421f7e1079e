"""Settling a decision. An answer changes only the file, so it need not wait for a running night."""

from collections.abc import Callable

from pm.book.draft import writing
from pm.book.reader import read_book
from pm.decisions.asked import LONGEST_ANSWER, Answer, record_of
from pm.decisions.edit import Editor, editing
from pm.decisions.page import Decision
from pm.decisions.patch import diff, patched
from pm.errors import NightError
from pm.logbook import Logbook
from pm.workspace import Workspace


def answer(workspace: Workspace, id: str, text: str) -> Decision:
    """Record an answer. It reaches the job's next prompt, and lets a blocked or failed job run again."""
    if not text.strip():
        raise NightError("The answer is empty.", f"Give one, or set it aside: `night decide {id} --park`.")
    if len(text) > LONGEST_ANSWER:
        raise NightError(
            f"The answer has more than {LONGEST_ANSWER:,} characters.", "Put the rest in the order."
        )
    with editing(workspace) as editor:
        if "status" in editor.find(id).fields:
            editor.put(id, "status", "answered")
        return editor.put(id, "answer", text)


def what_follows(workspace: Workspace, decision: Decision) -> str:
    """What its answer will do, as a sentence."""
    job = decision.job
    given = Answer(record_of(Logbook(workspace), decision), decision.question, decision.answer)
    if given.asked.kind == "parked":
        stays = f"stays parked; `night loop resume {job}` runs it again."
        return f"{job} {'runs again when it is due.' if given.resumes else stays}"
    if decision.patch:
        return f"Its patch is not applied; `night decide {decision.id} --apply` does that."
    return f"If {job} runs again, it is told; `night tonight` shows whether it will." if job else ""


def park(workspace: Workspace, id: str) -> Decision:
    """Set a decision aside: it is no longer listed or asked again, and may still be answered."""
    with editing(workspace) as editor:
        decision = editor.find(id).decision
        if decision.status not in ("open", "parked"):
            raise NightError(
                f"{decision.id} is {decision.status} already.", "Only an open one can be parked."
            )
        return editor.put(id, "status", "parked")


def apply(workspace: Workspace, id: str, approve: Callable[[str], None]) -> Decision:
    """Apply its patch. `approve` is first given what would really change, and raises to refuse it."""
    decision = Editor.read(workspace).find(id).decision
    if not decision.patch:
        raise NightError(f"{decision.id} carries no patch.", f'Answer it: `night decide {decision.id} "…"`.')
    changes = patched(workspace, decision.patch)
    approve("\n".join(diff(*change) for change in changes).strip() or "The book already says this.")
    with writing(workspace) as write, editing(workspace) as editor:
        if patched(workspace, decision.patch) != changes:
            raise NightError("The book changed while you looked.", "Nothing was applied; run this again.")
        known = _errors(workspace)
        for _, after in changes:
            write(after)
        if broken := [error for error in _errors(workspace) if error not in known]:
            for before, _ in changes:
                write(before)
            raise NightError(f"The patch would break the book: {broken[0]}", "It was not applied.")
        applied = editor.put(decision.id, "status", "applied")
        return applied if applied.answer else editor.put(decision.id, "answer", "Yes: the patch was applied.")


def _errors(workspace: Workspace) -> list[str]:
    return [problem.message for problem in read_book(workspace).problems if problem.severity == "error"]
