"""What follows from a loop's iterations: its notes, its stored state, and questions about its fate."""

import contextlib

from pm.book.draft import Draft
from pm.book.loops import LIVE
from pm.book.schema import Loop
from pm.decisions.asked import Asked, Kind
from pm.decisions.asking import ask
from pm.errors import NightError
from pm.job import Reason
from pm.logbook import Logbook
from pm.loops import notes
from pm.loops.due import Standing
from pm.loops.edit import status_patch
from pm.loops.state import caught_up, resume, store, stored_state
from pm.text import dollars
from pm.workspace import Workspace

TRIAL_RUNS = 3


def count_iterations(workspace: Workspace, logbook: Logbook, loop: Loop) -> None:
    key = loop.order.key
    before = stored_state(workspace, logbook, key)
    state, fresh = caught_up(logbook, loop, before)
    if not fresh:
        return
    store(logbook, key, before)  # first, or after a crash the new notes would count as older iterations
    for iteration, job in fresh:
        notes.append(workspace, job, notes.section(job, iteration.number, iteration.progress))
        if iteration.wish == "other" and job.closing:
            question = f"Its run asks for more than the runner may grant: {job.closing.request}"
            source = f"request {job.uid}"
            ask(logbook, Asked(date=job.date, key=key, kind="request", source=source, question=question))
    store(logbook, key, state)


def review(workspace: Workspace, logbook: Logbook, standing: Standing) -> list[str]:
    """Queue the questions that are due. Returns what the report should say, each thing on one date only."""
    loop, state, key, date = standing.loop, standing.state, standing.key, standing.tonight.isoformat()
    resume(logbook, key, standing.resumed)
    if loop.status not in LIVE or loop.order.fault:
        return []

    def put(kind: Kind, source: str, question: str, patch: str = "") -> None:
        asked = Asked(date=date, key=key, kind=kind, source=source, question=question, patch=patch)
        asked.iteration = state.count
        ask(logbook, asked)

    news, ended = [], standing.ended
    if ended:
        news.append(f"{key} has stopped. {ended[1]}")
    elif why := standing.parked_because:
        news.append(f"{key} is parked: {why}.")
        question = f"{news[0]} Run it again? Answer `resume`, with any advice after it."
        put("parked", f"parked {key} {state.count}", question)
    elif standing.slowed_to:
        news.append(f"{key} is slowed to every {standing.slowed_to} nights, as it asked.")
    going = not standing.parked_because and not (ended and ended[0] == Reason.FINISHED)
    source = f"promotion {key}"
    trial_is_over = loop.status == "trial" and state.count >= TRIAL_RUNS
    if trial_is_over and going and not logbook.latest(Asked, source=source):
        progress = sum(each.progress for each in state.recent[-TRIAL_RUNS:])
        question = (
            f"{key} has had {state.count} trial runs for {dollars(state.spent_usd)}, and {progress} of the "
            f"last {TRIAL_RUNS} made progress. Promote it to active?"
        )
        put("promotion", source, question, _promotion(workspace, standing))
    told, told_on = logbook.recall(f"loop-told:{key}", tuple[list[str], str]) or ([], date)
    if news != told:
        logbook.remember(f"loop-told:{key}", (news, date))
    return news if news != told or told_on == date else []


def overtaken(asked: Asked, standing: Standing) -> str:
    """Why a question about a loop's fate needs no answer any more, if it does not."""
    status = standing.loop.status
    if asked.kind == "promotion":
        return f"the loop is {status}" if status in ("active", "done") else ""
    if status not in LIVE:
        return f"the loop is {status}"
    return "" if standing.parked_because else "the loop runs again"


def _promotion(workspace: Workspace, standing: Standing) -> str:
    with contextlib.suppress(NightError):  # the question stands without its patch
        draft = Draft.read(workspace.loops, workspace.root)
        return status_patch(draft, standing.charter, standing.loop, "active")
    return ""
