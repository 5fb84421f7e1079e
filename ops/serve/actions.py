"""What each button does: what its command does, once it is sure that the page was not out of date."""

import contextlib
import sqlite3
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from health.page.diff import rows_of
from health.transcripts.calls import digest
from ops import decide, desk
from ops.job.drop import drop
from ops.job.recheck import Tell, Unchecked
from ops.morning import acting, resume, said
from ops.morning.accept import accept, undo_drop, undoing
from ops.morning.merge import merge
from ops.morning.pull_request import offer
from ops.morning.retry import retry
from ops.morning.revise import call_off, revise
from ops.recovery import lock
from ops.recovery.current import Current, reading
from ops.serve import comments
from ops.serve.buttons import Button, Buttons, seen_of, seen_of_decision, seen_of_holds
from ops.serve.job_pages import files_of
from ops.setup.ordering import missing_fields, place_order
from pm import revisions
from pm.book.add_order import field_value
from pm.book.charter import read_charter, trusted_charter
from pm.book.dials import specs
from pm.book.reader import read_book
from pm.book.schema import Order
from pm.choosing import keys
from pm.decisions.edit import Editor
from pm.decisions.page import Decision
from pm.errors import CannotDo, NightError
from pm.job import Job
from pm.workspace import Workspace

# None of these is a command, a limit or a part of the fence.
ORDER_FIELDS = ("definition_of_done", "out_of_scope", "if_blocked", "repo")
_one_at_a_time = threading.RLock()  # or a second action would take the first for a running night


class Form(dict[str, str]):
    def __missing__(self, name: str) -> str:
        return ""

    @property
    def names(self) -> list[str]:
        return list(filter(None, self["names"].split("\n")))


@dataclass(frozen=True)
class Result:
    text: str
    fix: str = ""
    buttons: list[Button] = field(default_factory=list)  # for what may follow
    refused: bool = False


Action = Callable[[Workspace, Form, Tell], Result]


class Stale(CannotDo):
    def __init__(self) -> None:
        cause = "Nothing was done: this had changed since that page was shown."
        super().__init__(cause, "Here it is as it stands now.")


def explained(error: Exception) -> NightError:
    if isinstance(error, NightError):
        return error
    if isinstance(error, OSError | sqlite3.OperationalError):
        return CannotDo(str(error), "Check that the disk has room and that the workspace is writable.")
    return CannotDo("Night Orders has met a bug of its own.", "`night serve` has printed the traceback.")


def refusal(error: Exception, form: Form) -> Result:
    why = explained(error)
    if isinstance(error, Unchecked):
        anyway = Button(form["verb"], "Go ahead without the check", form | {"unchecked": "yes"})
        return Result(why.cause, "Nothing was changed.", [anyway], refused=True)
    if isinstance(error, lock.Busy):
        again = Button(form["verb"], "Try again", form)
        return Result(why.cause, "Wait for its end, or stop it under Night.", [again], refused=True)
    return Result(why.cause, why.fix, refused=True)


@contextlib.contextmanager
def _as_shown(workspace: Workspace, form: Form) -> Iterator[tuple[Current, list[Job]]]:
    """The lock, and the button's jobs, if they are still as its page showed them."""
    with _one_at_a_time, acting(workspace) as current:
        ids = form["jobs"].split()
        jobs = [job for id in ids for job in current.logbook.find(Job, id=id)]
        if len(jobs) < len(ids) or seen_of(current.waits(), form["verb"], jobs) != form["seen"]:
            raise Stale
        yield current, jobs


def _merge(workspace: Workspace, form: Form, tell: Tell) -> Result:
    with _as_shown(workspace, form) as (current, _):
        return Result(said.merged_text(merge(current, form.names, check=not form["unchecked"], tell=tell)))


def _pull(workspace: Workspace, form: Form, tell: Tell) -> Result:
    with _as_shown(workspace, form) as (current, _):
        result, held = offer(current, form.names, each=False, check=not form["unchecked"], tell=tell)
    done = [said.merged_text(result)] if result.repos or not held else []
    return Result("\n".join([*done, *held]), refused=bool(held))


def _accept(workspace: Workspace, form: Form, tell: Tell) -> Result:
    with _as_shown(workspace, form) as (current, _):
        return Result(f"Accepted {', '.join(keys(accept(current, form.names, tell)))}. It can now be merged.")


def _drop(workspace: Workspace, form: Form, tell: Tell) -> Result:
    with _as_shown(workspace, form) as (current, _):
        dropped = drop(current, form.names, check=not form["unchecked"], tell=tell)
        names = undoing(current, dropped)
        jobs = current.logbook.find(Job, id=tuple(job.id for job in dropped))
        undo = [Buttons(current).on("undo", "Undo", *jobs, names=names)] if names else []
    return Result(said.dropped_text(dropped, []), buttons=undo)


def _undo(workspace: Workspace, form: Form, tell: Tell) -> Result:
    with _as_shown(workspace, form) as (current, _):
        return Result(said.undone_text(undo_drop(current, form.names, tell)))


def _retry(workspace: Workspace, form: Form, tell: Tell) -> Result:
    with _as_shown(workspace, form) as (current, _):
        return Result(said.retried_text(keys(retry(current, form.names, form["text"].strip()))))


def _revise(workspace: Workspace, form: Form, tell: Tell) -> Result:
    with _as_shown(workspace, form) as (current, _):
        return Result(said.revised_text(revise(current, form["names"], form["text"])))


def _call_off(workspace: Workspace, form: Form, tell: Tell) -> Result:
    with _as_shown(workspace, form) as (current, _):
        return Result(said.called_off_text(call_off(current, form["names"])))


def _comment(workspace: Workspace, form: Form, tell: Tell) -> Result:
    with _as_shown(workspace, form) as (current, jobs):
        try:
            source, row = files_of(current, jobs[0])[int(form["file"])], int(form["row"])
            rows = rows_of(source, [])
            if row < 0 or rows[row].kind == "hunk":
                raise Stale
        except (IndexError, ValueError):
            raise Stale from None
        revised = comments.add(current, jobs[0], form["names"], source.path, rows, row, form["text"])
    return Result(said.revised_text(revised))


def _uncomment(workspace: Workspace, form: Form, tell: Tell) -> Result:
    with _as_shown(workspace, form) as (current, jobs):
        for job in jobs:
            for comment in comments.comments_on(current.logbook, job):
                if digest(comment.note) == form["comment"]:
                    revisions.withdraw(current.logbook, job, comment.note)
                    return Result("The comment is taken back.")
        raise Stale


@contextlib.contextmanager
def _decision_as_shown(workspace: Workspace, form: Form) -> Iterator[Decision]:
    with _one_at_a_time:
        decision = Editor.read(workspace).find(form["decision"]).decision
        if seen_of_decision(decision) != form["seen"]:
            raise Stale
        yield decision
        desk.refresh(workspace)


def _answer(workspace: Workspace, form: Form, tell: Tell) -> Result:
    with _decision_as_shown(workspace, form) as asked:
        decision = decide.answer(workspace, asked.id, form["text"])
    current, answered = reading(workspace), f"{decision.id} is answered."
    if not (step := decide.next_step(current, decision)):
        return Result(f"{answered} {decide.what_follows(workspace, decision)}")
    if step.verb == "follow up":
        fields = {"decision": decision.id, "seen": seen_of_decision(decision)}
        button = Button("follow-up", "Write an order that acts on it", fields)
    else:
        button = Buttons(current).on("revise", f"Revise {step.name} to suit", step.job)
    return Result(f"{answered} {step.prospect}", buttons=[button])


def _park(workspace: Workspace, form: Form, tell: Tell) -> Result:
    with _decision_as_shown(workspace, form) as decision:
        return Result(f"{decide.park(workspace, decision.id).id} is set aside.")


def _follow_up(workspace: Workspace, form: Form, tell: Tell) -> Result:
    with _decision_as_shown(workspace, form) as decision:
        return Result(said.follow_up_text(decide.follow_up(workspace, decision.id)))


def _stop(workspace: Workspace, form: Form, tell: Tell) -> Result:
    workspace.stop_file.touch()
    return Result("Running jobs wind down and keep their work. Nothing starts until you resume.")


def _resume(workspace: Workspace, form: Form, tell: Tell) -> Result:
    charter = read_charter(workspace)[0]
    if seen_of_holds(reading(workspace)) != form["seen"]:
        raise Stale
    resume(workspace, charter)
    return Result(said.resumed_text(charter))


def _order(workspace: Workspace, form: Form, tell: Tell) -> Result:
    title = " ".join(form["title"].split())
    fields: dict[str, str] = {}
    for spec in (specs(Order)[name] for name in ORDER_FIELDS):
        try:
            fields |= {spec.name: value} if (value := field_value(spec, [form[spec.name]])) else {}
        except ValueError as fix:
            raise NightError(f"{spec.label} cannot be read.", str(fix)) from None
    missing = [spec.label for spec in missing_fields(workspace, trusted_charter(workspace), fields)]
    if lacking := ", ".join(([] if title else ["a title"]) + missing):
        raise NightError(f"The order lacks {lacking}.", "Fill that in.")
    with _one_at_a_time:
        for order in (each for each in read_book(workspace).orders if each.state == "open"):
            if order.title == title and all(getattr(order, name) == fields[name] for name in fields):
                return Result(f"That order is in the book already, as {order.key}.")
        return Result(f"Added {place_order(workspace, title, 'night', fields).key}.")


ACTIONS: dict[str, Action] = {
    "merge": _merge,
    "pull": _pull,
    "accept": _accept,
    "drop": _drop,
    "undo": _undo,
    "retry": _retry,
    "revise": _revise,
    "call-off": _call_off,
    "comment": _comment,
    "uncomment": _uncomment,
    "answer": _answer,
    "park": _park,
    "follow-up": _follow_up,
    "stop": _stop,
    "resume": _resume,
    "order": _order,
}
