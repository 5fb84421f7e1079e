"""Putting a night's questions to the person. Each step can be repeated after a crash, and doubles nothing."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from pm.decisions.asked import LONGEST_QUESTION, Answers, Asked, Kind, record_of
from pm.decisions.edit import Editor, editing
from pm.decisions.page import Decision
from pm.decisions.patch import proposed_in
from pm.files import write_whole
from pm.job import Job
from pm.logbook import Logbook
from pm.text import one_line, printable
from pm.workspace import Workspace

ARCHIVE = "decisions-settled.md"
_KEPT = 25  # settled entries; at twice as many, the older ones move to the archive
_LONGEST_CONTEXT = 4000
_POINTS_ELSEWHERE = re.compile(r"\b(above|below|options?|these|those|which (one|of))\b", re.IGNORECASE)


def ask(logbook: Logbook, asked: Asked) -> None:
    """Queue a question for `write_up`."""
    if not logbook.latest(Asked, source=asked.source):
        asked.question = one_line(asked.question, LONGEST_QUESTION)
        logbook.save(asked)


def ask_for(logbook: Logbook, job: Job) -> None:
    """Queue what an ended job needs from the person, if anything."""
    need = job.closing.need if job.closing and job.closing.asks else ""
    patch, blocked = proposed_in(job.message), job.outcome == "blocked"
    if blocked and not need:
        need = f"It is blocked. What should it do? It said: {one_line(job.message, 600)}"
    if need or patch:
        question = need or "It proposes a change to the book. Apply it?"
        kind: Kind = "blocked" if blocked and not job.revises else "question"
        asked = Asked(date=job.date, key=job.key, kind=kind, source=job.uid, question=question, patch=patch)
        asked.context = _context(job) if job.closing and job.closing.asks else ""
        ask(logbook, asked)


def _context(job: Job) -> str:
    """What a question may refer to. Of a long message the end is kept, which is nearest to it."""
    decided = job.closing.decided if job.closing and _POINTS_ELSEWHERE.search(job.closing.need) else ""
    said = [line for line in job.text.split("\n") if line.strip(" *_#`") != "NIGHT-BLOCKED"]
    said += ["", f"Decided: {decided}"] if decided and not decided.casefold().startswith("nothing") else []
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(printable(line).rstrip() for line in said)).strip("\n")
    return text if len(text) <= _LONGEST_CONTEXT else f"…{text[-_LONGEST_CONTEXT:]}"


def mark_heard(logbook: Logbook, answers: Answers, job: Job) -> None:
    for answer in answers.to(job.key):
        if not answer.heard and answer.is_in(job.asked):
            answer.asked.answer = answer.asked.heard = answer.text
            logbook.save(answer.asked)


def close_overtaken(workspace: Workspace, logbook: Logbook, overtaken: Callable[[Asked], str]) -> None:
    """Settle each open decision for which `overtaken` has a reason."""
    with editing(workspace) as editor:
        for decision in editor.page().decisions:
            if decision.status == "open" and (why := overtaken(record_of(logbook, decision))):
                editor.put(decision.id, "status", f"settled ({why})")


def write_up(workspace: Workspace, logbook: Logbook) -> None:
    """Copy the file's answers into the logbook, and the queued questions into the file."""
    waiting = logbook.find(Asked, written=False)
    with editing(workspace) as editor:
        for decision in editor.page().decisions:
            if any(_is(decision, asked) for asked in waiting):
                continue
            asked = record_of(logbook, decision)
            if not asked.id or asked.answer != decision.answer:
                asked.answer = decision.answer
                logbook.save(asked)
        _archive(workspace, editor, spared={asked.number for asked in waiting})
        for asked in waiting:
            _enter(logbook, editor, asked)
    for asked in waiting:
        asked.written = True
        logbook.save(asked)


def _is(decision: Decision, asked: Asked) -> bool:
    return (decision.number, decision.job) == (asked.number, asked.key)


def _enter(logbook: Logbook, editor: Editor, asked: Asked) -> None:
    decisions = editor.page().decisions
    if any(_is(decision, asked) for decision in decisions):  # a run died after it had written the file
        return
    highest = max([logbook.last_decision_number(), *(d.number for d in decisions)])
    asked.number = 0 if any(_repeats(asked, d, record_of(logbook, d)) for d in decisions) else highest + 1
    logbook.save(asked)
    if asked.number:
        entry = Decision(id=f"D-{asked.number}", date=asked.date, job=asked.key, question=asked.question)
        editor.add(replace(entry, context=asked.context, patch=asked.patch))


def _repeats(asked: Asked, decision: Decision, its: Asked) -> bool:
    """A job that is stuck again in spite of an answer does ask again."""
    new, old = (re.findall(r"\w+", f"{each.question} {each.patch}".casefold()) for each in (asked, decision))
    other_options = _POINTS_ELSEWHERE.search(asked.question) and asked.context != its.context
    asks_anew = other_options or asked.kind in ("blocked", "parked", "inbox")
    standing = decision.status in ("open", "parked") or not asks_anew
    return new == old and decision.job == asked.key and standing and not its.stale


def _archive(workspace: Workspace, editor: Editor, spared: set[int]) -> None:
    """The file is read for every agenda, so it must not grow with the years."""
    closed = (entry for entry in editor.page().entries if entry.decision.status in ("answered", "settled"))
    settled = [entry for entry in closed if entry.decision.number not in spared]
    if len(settled) > 2 * _KEPT:
        path = workspace.nights / ARCHIVE
        text = path.read_bytes() if path.exists() else b"# Settled decisions\n"
        moved = ["\n".join(editor.cut(entry)).encode() for entry in reversed(settled[:-_KEPT])]
        new = b"".join(b"\n%b\n" % entry for entry in reversed(moved) if entry not in text)
        write_whole(path, text + new)
