"""A job's checks: the first run, which may skip it, and the deciding one."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from ops.job import checking
from ops.job.active import ActiveJob
from pm.job import Check, Checked, Job, Reason, Skipped, TurnedDown
from pm.text import code, fenced


def _reusable(active: ActiveJob) -> Sequence[Check]:
    """None where the first run is itself the verdict, or where a precheck may have changed the copy."""
    return () if active.task.order.changes == "none" or active.task.precheck else active.job.checks


def is_first_check_known(active: ActiveJob) -> bool:
    checks = _reusable(active)
    known = active.shared.runs.of(active.conditions(active.job.start), checks)
    return 0 < len(known) == len(checks)


def check_first(active: ActiveJob) -> list[str]:
    """In the agent's own copy, unless tonight has run it on those files. Returns the files that it leaves.

    Raises Skipped if no later run could be compared with it.
    """
    job, copy, tonight = active.job, active.copy, active.shared.runs
    active.step("its check is known already" if is_first_check_known(active) else "running its check first")
    conditions, reusable = active.conditions(job.start), _reusable(active)
    with tonight.taking_on(conditions, reusable) as known:
        raw = copy.check(job.checks, job.start, every=True, known=known)
        runs = copy.runs(raw)
        tonight.add(conditions, runs if reusable else ())
    before = checking.as_baseline(copy, raw)
    if not (job.before and job.before.commit == job.start and copy.runs(job.before)):
        job.before = before
    if before.failing and not before.failing.named and not job.attempts:
        raise Skipped(
            Reason.RED_CHECK,
            f"The repository's check, {code(before.failing.command)}, already fails, and {before.unclear}. "
            "Mend it, or name it as the order's `Check` if making it pass is the job.",
        )
    return [path for run in runs for path in run.left]


def _keep_for_the_next_job(active: ActiveJob, commit: str) -> None:
    if active.copy.repo.setup:  # a bare clone is made in no time
        active.copy.keep_clean(commit)


def check_work(active: ActiveJob, commit: str) -> None:
    """Raises TurnedDown unless the checks pass on `commit`."""
    job, copy = active.job, active.copy
    active.step("running the deciding check")
    flaky, last = active.logbook.flaky(job.repo), job.decided
    again = last and not last.passed and copy.objects.tree(last.commit) == copy.objects.tree(commit)
    waive = bool(job.before and job.before.waived)
    _keep_for_the_next_job(active, commit)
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


def check_together(jobs: Sequence[ActiveJob], combined: str, tip: str) -> Checked:
    """The work of `jobs` on a tip that has moved, in a copy of the first one's."""
    active = jobs[0]
    copy, alone = active.copy, active.job.decided
    others = ", ".join(other.job.key for other in jobs[1:])
    active.step(f"the tip has moved: checking it there{f', with {others}' if others else ''}")
    every = (check for each in jobs for check in each.job.checks)
    checks = sorted(dict.fromkeys(every), key=lambda check: not check.named)
    _keep_for_the_next_job(active, combined)
    raw = copy.check_clean(checks, combined)
    tonight, on_tip = active.shared.runs, active.conditions(tip)
    known, note = tonight.of(on_tip, checks), partial(tonight.add, on_tip)
    waive = bool(alone and alone.waived)
    decided = checking.beside(copy, checks, raw, tip, waive=waive, known=known, note=note)
    active.logbook.note_flaky(active.job.repo, decided.flaky)
    return decided


def stand_by(job: Job, together: Checked) -> None:
    """What was found of the work alone still stands."""
    alone = job.decided
    job.decided = (
        replace(together, findings=alone.findings, base_tests=alone.base_tests) if alone else together
    )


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
