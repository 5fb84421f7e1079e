"""One job's evidence in sentences and as JSON, the same in every view. Whoever shows text escapes it."""

import re
from collections import Counter

from msgspec.structs import asdict

from health.assessment import Assessment
from pm.job import Checked, Job
from pm.text import plural
from pm.workspace import Workspace

_LONGEST_NOTE = 8000  # characters
_LONGEST_ASIDE = 1500
_DEFECTS = {"bug": "bug", "risk": "risk", "gamed": "gamed check"}
_ERROR = re.compile(r"fail|error|not found|no such|cannot|panic|not ok", re.IGNORECASE)


def check(job: Job, assessment: Assessment | None) -> str:
    if not job.checks:
        return "It is unchecked: no check was named."
    if not (assessment and assessment.evidence):
        return f"The check {went(job.before)} before and {went(job.decided)} after."
    unproven = " So it does not prove the work." if assessment.evidence == "UNPROVEN" else ""
    excused = job.decided and job.decided.passed and (job.decided.waived or job.decided.known_red)
    return assessment.evidence_why + unproven + (f" It {went(job.decided)}." if excused else "")


def went(checked: Checked | None) -> str:
    if not (checked and checked.passed):
        return "failed" if checked else "was not run"
    if checked.waived:
        return "passed (but for the repository's, which was already red)"
    red = checked.known_red_count
    return f"passed (but for {plural(red, 'test')} already red)" if red else "passed"


def check_output(workspace: Workspace, checked: Checked | None) -> str:
    """The end of what a failed check printed. Its copy is gone, so paths in it are made the repository's."""
    tail = checked.tail if checked and not checked.passed else ""
    in_a_copy = rf"(?:/[^/\s\"']+)+/{workspace.id}/[^/\s]+/copy/"
    return re.sub(in_a_copy, "", tail.strip()[-4000:])[-1500:]


def check_error(workspace: Workspace, checked: Checked | None) -> str:
    """The last lines that name an error, or else the very last."""
    lines = check_output(workspace, checked).splitlines()
    return "\n".join([line for line in lines if _ERROR.search(line)][-3:] or lines[-1:])


def judge(assessment: Assessment | None) -> str:
    judgement = assessment and assessment.judgement
    if not judgement:
        return "not judged (the judge is off)" if assessment else "not judged"
    if judgement.extent == "not judged":
        return f"not judged. {judgement.why}".strip()
    defects = Counter(_DEFECTS[point.verdict] for point in judgement.defects)
    kinds = (("claim", judgement.claims), ("order part", judgement.parts), ("change", judgement.unasked))
    tally = Counter((noun, point.verdict) for noun, points in kinds for point in points)
    counts = [plural(n, noun) for noun, n in defects.items()]
    counts += [f"{plural(n, noun)} {verdict}" for (noun, verdict), n in tally.items()]
    partly = f"; partly judged. {judgement.why}" if judgement.extent == "partly" else ""
    return (", ".join(counts) or "nothing to say") + partly


def also_said(job: Job) -> str:
    """What its agent wrote besides the four lines. Of a job that changes nothing, that is the work."""
    text = job.text if job.last_attempt and job.last_attempt.ending == "completed" else ""
    longest = _LONGEST_ASIDE if job.files else _LONGEST_NOTE
    if len(text) <= longest:
        return text
    return f"{text[:longest]}\n[The rest is in pm/nights/{job.date}-envelope.md]"


def as_json(job: Job, assessment: Assessment | None) -> dict[str, object]:
    judgement, closing = assessment.judgement if assessment else None, job.closing
    runs = {"before": job.before, "after": job.decided, "old_code": job.old_code}
    return {
        "evidence": assessment.evidence if assessment else None,
        "evidence_why": check(job, assessment) if job.attempts else "",
        "check": {
            "commands": [each.command for each in job.checks],
            **{f"passed_{name}": run.passed if run else None for name, run in runs.items()},
        },
        "judge": judgement
        and {"extent": judgement.extent, "why": judgement.why, "points": list(map(asdict, judgement.points))},
        "report": {
            **{name: getattr(closing, name, None) for name in ("trying_to", "did", "decided", "need")},
            "text": job.text,
        },
        "revision": {"of": job.revises, "note": job.note, "did": job.revised} if job.revises else None,
    }
