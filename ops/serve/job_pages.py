"""What the pages of one job show: its evidence, its whole diff a file at a time, and its conversations."""

import contextlib
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from health import transcripts
from health.assessment import Point, assessment_of
from health.desk.facts import case_of
from health.page.colours import coloured
from health.page.diff import DiffRow, quotes_in, rows_of
from health.scorers.patch import FileDiff, read_patch
from health.transcripts.calls import digest
from ops.agents.run_folder import RunFolder
from ops.morning.offers import diff_of
from ops.recovery.current import Current, reading
from ops.serve.buttons import Buttons
from ops.serve.comments import comments_on
from ops.serve.pages import Asked, NotFound, Page
from pm import revisions
from pm.errors import NightError
from pm.job import Job, Reason
from pm.pulls.records import read_pulls

ROWS_IN_A_PART = 1000
_ROWS_AT_FIRST = 400  # of all files together; the others load when they are opened
_STEPS_ON_A_PAGE = 200
_LONGEST_DIFF = 2**26  # bytes


@dataclass(frozen=True)
class Part:
    """Some of a file's rows, in colour."""

    start: int
    rows: list[tuple[DiffRow, Markup]]
    left: int  # rows after it


def files_of(current: Current, job: Job) -> list[FileDiff]:
    """What a merge would bring; once there is nothing to merge, the diff that the night saved."""
    if job.reason == Reason.SECRET:
        return []
    with contextlib.suppress(NightError):  # its repository is gone
        if patch := diff_of(current, job, _LONGEST_DIFF):
            return read_patch(patch)
    assessment = assessment_of(current.logbook, job)
    saved = current.workspace.root / assessment.patch if assessment and assessment.patch else None
    if not saved or not saved.is_file():
        return []
    return read_patch(saved.read_bytes().decode("utf-8-sig", errors="replace"))


def job(asked: Asked) -> Page:
    shown = _about(asked)
    files, points, room = shown["files"], shown["points"], _ROWS_AT_FIRST
    chosen, commented = asked.number("file", -1), {each.path for each in shown["comments"]}
    # What the judge objects to comes first, and so is open.
    order = sorted(range(len(files)), key=lambda number: not quotes_in(files[number], points))
    parts = {}
    for number in order:
        size = sum(len(hunk.lines) + 1 for hunk in files[number].hunks) + 1
        if number == chosen:
            parts[number] = _part(files[number], points, asked.number("from"))
        elif size <= room or (files[number].path in commented and size <= ROWS_IN_A_PART):
            parts[number], room = _part(files[number], points, 0), room - size
    return "job_page.html", shown | {"order": order, "parts": parts}


def one_file(asked: Asked) -> Page:
    shown, number = _about(asked), asked.number("file")
    if number >= len(shown["files"]):
        raise NotFound("file")
    part = _part(shown["files"][number], shown["points"], asked.number("from"))
    return "file_page.html", shown | {"number": number, "part": part}


def conversation(asked: Asked) -> Page:
    current = reading(asked.workspace)
    found, number, start = _job(current, asked), asked.number("run"), asked.number("from")
    if not 1 <= number <= len(found.attempts):
        raise NotFound("run")
    attempt = found.attempts[number - 1]
    records = RunFolder(asked.workspace.root / attempt.records)
    # The CLI has the transcript until the run ends, and the stream lacks the prompt.
    is_over = any(records.transcript.rglob("*.jsonl"))
    read = transcripts.read([records.transcript if is_over else records.stream], conversation=True)
    steps = [] if found.reason == Reason.SECRET else read.conversation or []
    return "conversation.html", {
        "job": found,
        "number": number,
        "attempt": attempt,
        "steps": steps[start : start + _STEPS_ON_A_PAGE],
        "next_start": start + _STEPS_ON_A_PAGE if steps[start + _STEPS_ON_A_PAGE :] else 0,
    }


def _job(current: Current, asked: Asked) -> Job:
    if not (found := current.logbook.latest(Job, id=asked.number("job"))):
        raise NotFound("job")
    return found


def _about(asked: Asked) -> dict[str, Any]:
    current = reading(asked.workspace)
    found, waits = _job(current, asked), current.waits()
    case, buttons = case_of(current.logbook, waits, found, current.trouble_with), Buttons(current, waits)
    judgement = case.assessment.judgement if case.assessment else None
    pull = read_pulls(current.logbook, found.repo).of(found)
    return {
        "job": found,
        "case": case,
        "points": judgement.points if judgement else [],
        "files": files_of(current, found),
        "buttons": buttons,
        "question": waits.asked_by(found),
        "pull_request": pull.url if pull and pull.url.startswith(("https://", "http://")) else "",
        "comments": comments_on(current.logbook, found),
        "may_comment": revisions.is_possible(waits, found) and not case.trouble,
        "commenting": (asked.number("file", -1), asked.number("row", -1)),
        "version": digest(found.commit, found.outcome),  # page.js mixes no parts of two diffs
        "digest": digest,
    }


def _part(source: FileDiff, points: list[Point], start: int) -> Part:
    rows = rows_of(source, points)
    shown = rows[start : start + ROWS_IN_A_PART]
    left = len(rows[start + ROWS_IN_A_PART :])
    return Part(start, list(zip(shown, coloured(source.name, shown), strict=True)), left)
