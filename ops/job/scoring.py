"""Running the scorers on a job: on its transcripts, its diff and its closing lines."""

from collections.abc import Iterator

from health.findings import Finding
from health.scorers import ABOUT_THE_ENDING, Expectations, score_diff, score_report, score_transcript
from health.transcripts import read
from health.transcripts.files import find
from ops.agents.records import Records
from ops.job.active import ActiveJob, Work


def on_transcripts(active: ActiveJob, work: Work) -> Iterator[Finding]:
    """Each conversation once: a resumed run's transcript holds the runs before it."""
    workspace, attempts = active.workspace, active.job.attempts
    outside = (workspace.root / "pm", workspace.private, workspace.stop_file, active.copy.repo.path)
    scored = set()
    for attempt in reversed(attempts):
        records = Records(workspace.root / attempt.records)
        if records.folder in scored:
            continue
        if not find([records.transcript]):
            if attempt.ending == "completed":
                raise FileNotFoundError(f"There is no transcript in {attempt.records}.")
            continue
        scored |= {earlier.folder for earlier in records.earlier()}
        expected = Expectations(
            max_steps=active.charter.step_budget,
            model=attempt.model,
            protected=(*active.task.order.frozen, *map(str, outside)),
            night=True,
        )
        # How a run ended says nothing of the job if it was cut short, or another followed.
        final = attempt is attempts[-1] and attempt.ending == "completed"
        findings = score_transcript(read([records.transcript]), expected)
        yield from (finding for finding in findings if final or finding.rule not in ABOUT_THE_ENDING)


def on_diff(active: ActiveJob, work: Work) -> list[Finding]:
    return score_diff(work.patch)


def on_report(active: ActiveJob, work: Work) -> list[Finding]:
    last = active.job.attempts[-1]
    if last.ending != "completed":
        return []
    return score_report(
        last.message,
        changed=[entry.path for entry in work.entries],
        check_passed=work.decided.passed if work.decided else None,
        denials=len(last.denials),
        exists=active.copy.objects.listing(work.tree).__contains__,
    )


SCORERS = {"transcript": on_transcripts, "diff": on_diff, "report": on_report}
