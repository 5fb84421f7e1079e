"""Settling a decision. An answer changes only the file, so it need not wait for a running night."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from ops.recovery.current import Current, reading
from ops.setup.ordering import place_order
from pm import prompts, revisions
from pm.book.add_order import USUAL
from pm.book.draft import writing
from pm.book.reader import read_book
from pm.book.schema import Order
from pm.decisions.asked import LONGEST_ANSWER, Answer, record_of
from pm.decisions.edit import Editor, editing
from pm.decisions.page import Decision
from pm.decisions.patch import diff, patched
from pm.errors import CannotDo, NightError
from pm.job import Job
from pm.logbook import Logbook
from pm.text import night_command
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
    told = f"If {job} runs again, it is told; `night tonight` shows whether it will." if job else ""
    if not (step := next_step(reading(workspace), decision)):
        return told
    if step.verb == "follow up":
        return f"{job} is merged. To write an order that acts on this: night decide {decision.id} --follow-up"
    revise = night_command("revise", step.name)
    if step.job.accepted:
        return f"To have the work of {job} changed to suit: {revise}"
    return f"{told} To have it go on from its work, and not start over: {revise}"


@dataclass(frozen=True)
class Step:
    """How an answer can reach work that has been done."""

    verb: Literal["revise", "follow up"]
    job: Job
    name: str

    @property
    def prospect(self) -> str:
        if self.verb == "follow up":
            return f"{self.name} is merged. An order can act on your answer."
        if self.job.accepted:
            return f"A revision can change the work of {self.name} to suit."
        return f"{self.name} will start over with your answer. A revision goes on from its work instead."


def next_step(current: Current, decision: Decision) -> Step | None:
    asked = record_of(current.logbook, decision)
    source = current.logbook.with_uid(asked.source) if asked.source else None
    if not source or current.trouble(source.repo):
        return None
    job, waits = revisions.standing(current.logbook, source), current.waits()
    if job.awaits_revision:  # which will hear the answer
        return None
    if (job.accepted or job.commit) and revisions.is_possible(waits, job):
        return Step("revise", job, waits.name(job))
    closed = job.landing == "merged" or (job.is_note and not job.live)
    return Step("follow up", job, job.key) if closed and job.kind != "loop" else None


def follow_up(workspace: Workspace, id: str) -> Order:
    """Write an order that acts on the answer to a merged job's question. Asking again gives the same one."""
    current, decision = reading(workspace), Editor.read(workspace).find(id).decision
    if not decision.answer:
        raise CannotDo(f"{decision.id} has no answer.", f"night decide {decision.id} ANSWER --follow-up")
    if not (step := next_step(current, decision)) or step.verb != "follow up":
        fix = f"Revise it instead: {night_command('revise', step.name)}" if step else "Use `night order`."
        raise CannotDo(f"{decision.id} was not asked by work that is merged.", fix)
    job, title = step.job, f"Act on the answer to {decision.id}"
    if written := next((order for order in current.book.orders if order.title == title), None):
        return written
    fields = USUAL | {"definition_of_done": f"The work of {job.key} is as my answer says.", "repo": job.repo}
    if check := next((check for check in job.checks if check.named), None):
        fields |= {"check": check.command} | ({"dir": check.dir} if check.dir else {})
    notes = prompts.render("follow_up", job=job, decision=decision)
    return place_order(workspace, title, "night", fields, notes.strip())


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
