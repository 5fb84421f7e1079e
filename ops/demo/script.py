"""The demo's script: `script.yaml` as turns for the model, and as what the night should come to."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from health.assessment import assessment_of
from health.judge.answer import SCHEMA
from ops.rehearsal.model import ScriptedModel, Turn
from pm.job import Job, Outcome
from pm.logbook import Logbook
from pm.status import NightRecord
from pm.text import plural

_USD_A_TURN = 0.06
_BLANK_POINT = {"path": "", "quote": "", "why": "", "cause": ""}

Answer = dict[str, list[dict[str, str]]]  # the judge's, less what is empty


class ScriptedAttempt(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    edit: dict[str, dict[str, str]] = {}
    write: dict[str, str] = {}
    run: str
    trying: str
    did: str
    decided: str = "nothing"
    revised: str = ""
    caught_by: tuple[str, ...] = ()  # the rules that send it back although its check passes
    judge: Answer = {}  # on work that is sent back


class ScriptedJob(msgspec.Struct, forbid_unknown_fields=True):
    outcome: Outcome
    attempts: list[ScriptedAttempt]
    judge: Answer
    revision: "ScriptedJob | None" = None
    note: str = ""  # with which a revision is asked for


def read_script() -> dict[str, ScriptedJob]:
    return msgspec.yaml.decode(
        Path(__file__).with_name("script.yaml").read_bytes(), type=dict[str, ScriptedJob]
    )


def revisions_in(script: dict[str, ScriptedJob]) -> dict[str, ScriptedJob]:
    return {key: scripted.revision for key, scripted in script.items() if scripted.revision}


def queue_turns(model: ScriptedModel, script: dict[str, ScriptedJob]) -> None:
    for key, scripted in script.items():
        model.script(f"# Job {key}:", *(turn for attempt in scripted.attempts for turn in _turns(attempt)))
        answers = [*(attempt.judge for attempt in scripted.attempts if attempt.judge), scripted.judge]
        model.script(f"# Judgement of {key}\n", *map(_judges_turn, answers))


def departures(script: dict[str, ScriptedJob], logbook: Logbook, night: NightRecord) -> list[str]:
    """Each way in which the night did not go as scripted."""
    if night.why:
        return [night.why]
    jobs, found = {job.key: job for job in night.jobs}, []
    for key, scripted in script.items():
        wanted = (scripted.outcome, "check" if scripted.outcome == "failed" else None, len(scripted.attempts))
        if not (job := jobs.get(key)):
            found.append(f"{key} never ran.")
        elif (job.outcome, job.reason, job.attempts_spent) != wanted:
            ended = f"{job.outcome} after {plural(job.attempts_spent, 'attempt')}"
            found.append(
                f"{key} should be {scripted.outcome} on attempt {wanted[2]}, but is {ended}. {job.detail}"
            )
        elif scripted.note and not job.revises:
            found.append(f"{key} was not revised.")
        elif _caught_by(job) != [attempt.caught_by for attempt in scripted.attempts]:
            found.append(f"The work of {key} was not sent back by the rules that should have caught it.")
        elif job.broken_by:
            found.append(f"{job.broken_by} broke the check of {key}.")
        elif _verdicts(logbook, job) != sorted(
            p["verdict"] for points in scripted.judge.values() for p in points
        ):
            found.append(f"The judge's verdicts on {key} were not recorded as it gave them.")
    return found


def _caught_by(job: Job) -> list[tuple[str, ...]]:
    return [attempt.doubted.rules if attempt.doubted else () for attempt in job.attempts if attempt.counts]


def _judges_turn(answer: Answer) -> Turn:
    points = {name: [_BLANK_POINT | point for point in answer.get(name, [])] for name in SCHEMA["required"]}
    return Turn(answer=points, usd=_USD_A_TURN / 2)


def _verdicts(logbook: Logbook, job: Job) -> list[str]:
    judgement = assessment.judgement if (assessment := assessment_of(logbook, job)) else None
    return sorted(point.verdict for point in judgement.points) if judgement else []


def _turns(attempt: ScriptedAttempt) -> Iterator[Turn]:
    if attempt.edit:
        yield Turn(tools=[("Read", {"file_path": path}) for path in attempt.edit], usd=_USD_A_TURN)
    edits = [
        ("Edit", {"file_path": path, "old_string": old, "new_string": new})
        for path, changes in attempt.edit.items()
        for old, new in changes.items()
    ]
    writes = [("Write", {"file_path": path, "content": text}) for path, text in attempt.write.items()]
    yield Turn(tools=edits + writes, usd=_USD_A_TURN)
    yield Turn(run=attempt.run, usd=_USD_A_TURN)
    report = (
        f"Trying to: {attempt.trying}\nDid: {attempt.did}\nDecided: {attempt.decided}\nNeed from you: nothing"
    )
    yield Turn(report + (f"\nRevised: {attempt.revised}" if attempt.revised else ""), usd=_USD_A_TURN)
