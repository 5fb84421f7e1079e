"""A job's checks: the first run, which may skip it, and the deciding one."""

from msgspec.structs import replace

from ops.job import checking
from ops.job.active import ActiveJob
from pm.job import Checked, Reason, Skipped, TurnedDown
from pm.text import code, fenced


def check_first(active: ActiveJob) -> None:
    """In the agent's own copy, which it warms. Raises Skipped if no later run could be compared with it."""
    job, copy = active.job, active.copy
    active.step("running its check first")
    before = checking.as_baseline(copy, copy.check(job.checks, job.start, every=True))
    if not (job.before and job.before.commit == job.start and copy.runs(job.before)):
        job.before = before
    if before.failing and not before.failing.named and not job.attempts:
        raise Skipped(
            Reason.RED_CHECK,
            f"The repository's check, {code(before.failing.command)}, already fails, and {before.unclear}. "
            "Mend it, or name it as the order's `Check` if making it pass is the job.",
        )


def check_work(active: ActiveJob, commit: str) -> None:
    """Raises TurnedDown unless the checks pass on `commit`."""
    job, copy = active.job, active.copy
    active.step("running the deciding check")
    flaky, last = active.logbook.flaky(job.repo), job.decided
    again = last and not last.passed and copy.objects.tree(last.commit) == copy.objects.tree(commit)
    waive = bool(job.before and job.before.waived)
    decided = checking.decide(
        copy, job.checks, commit, job.before, waive=waive, flaky=flaky, failed=last if again else None
    )
    active.logbook.note_flaky(job.repo, decided.flaky)
    if job.before:
        asked, mends = f"{active.task.wish}\n\n{job.note}", active.task.order.mends
        decided = checking.examine(copy, job.before, decided, asked=asked, flaky=flaky, mends=mends)
    job.decided = decided
    if not decided.passed:
        raise TurnedDown(Reason.CHECK, "Its check fails in a clean copy of its work.", check_output(decided))


def check_together(active: ActiveJob, combined: str, tip: str) -> Checked:
    """The work on a tip that has moved. What was found of the work alone still stands."""
    job, copy, alone = active.job, active.copy, active.job.decided
    active.step("the tip has moved: checking the two together")
    raw = copy.check_clean(job.checks, combined)
    decided = checking.beside(copy, job.checks, raw, tip, waive=bool(alone and alone.waived))
    active.logbook.note_flaky(job.repo, decided.flaky)
    job.decided = replace(decided, findings=alone.findings, base_tests=alone.base_tests) if alone else decided
    return job.decided


def check_output(checked: Checked) -> str:
    """What the next agent is told."""
    command = code(checked.failing.command if checked.failing else "")
    parts = (
        f"Among the tests that must pass, these fail:\n\n{fenced(chr(10).join(checked.red))}"
        if checked.red
        else "",
        f"Tests that were already red are not excused, since {checked.unclear}." if checked.unclear else "",
        f"The end of what {command} printed:\n\n{fenced(checked.tail)}",
    )
    return "\n\n".join(filter(None, parts))
