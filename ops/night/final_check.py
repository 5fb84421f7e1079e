"""At the night's end, every accepted job's checks on the final tip: later work may have broken them."""

import bisect
import contextlib
from collections.abc import Callable, Iterator, Mapping
from functools import partial

from health.results.record import undisturbed
from ops.job.active import Machine, copy_for, free_folder
from ops.job.checking import on_the_branch
from ops.job.copy import Copy
from ops.night.context import Night
from ops.workers import Machines, wait_for_one
from pm.errors import NightError
from pm.job import Check, Interrupted, Job, NotAccepted, Reason
from pm.tasks import Task, by_check
from pm.workers import MOST_LOSSES, NoWorker

Owners = dict[Check, list[Job]]


def check_final_tips(night: Night, landed_in: Mapping[str, Task], machines: Machines) -> None:
    """`landed_in` has a task for each repository: where that may run, so may its checks."""
    for name, task in landed_in.items():
        branch = night.branches(name)
        landed = branch.pending()
        # Not those that the person took in spite of their check.
        checked = [job for job in landed if job.decided and job.decided.passed]
        culprits: dict[int, str | None] = {}
        machine_for = partial(wait_for_one, machines, task, stop=night.reason_to_stop)
        to_run = _not_run_on(branch.tip(), by_check(checked, branch.repo), landed)
        for check, group in _doubtful(night, to_run, machine_for).items():
            try:
                culprit = _despite_losses(partial(_who_broke, night, check, group, landed, machine_for))
                blamed = dict.fromkeys((job.id for job in group), culprit)
            except (NotAccepted, NightError, NoWorker) as error:
                night.remark(f"The check of {group[-1].key} could not be run on the final tip. {error}")
                blamed = {job.id: job.broken_by for job in group}
            culprits |= {id: culprit for id, culprit in blamed.items() if not culprits.get(id)}
        for job in checked:
            if job.broken_by != culprits.get(job.id):
                job.broken_by = culprits.get(job.id)
                night.logbook.save(job)


def _not_run_on(tip: str | None, owners: Owners, landed: list[Job]) -> Owners:
    on_tip = [job for job in landed if job.decided and job.decided.passed and job.decided.commit == tip]
    passed = [check for job in on_tip for check in job.checks]
    return {check: group for check, group in owners.items() if tip and not any(map(check.same_as, passed))}


def _doubtful(night: Night, owners: Owners, machine_for: Callable[[Job], Machine]) -> Owners:
    """Without the checks that pass in one copy of the tip, which spares each a setup of its own."""
    by_hosts: dict[tuple[str, ...], list[Check]] = {}
    for check, group in owners.items():
        by_hosts.setdefault(_newest(group).hosts, []).append(check)
    passed = []
    for checks in by_hosts.values():
        job = _newest(owners[checks[0]])
        branch = night.branches(job.repo)
        if len(checks) > 1 and (tip := branch.tip()):
            night.log(f"running {len(checks)} checks on the final tip")
            with (
                contextlib.suppress(NotAccepted, NightError, NoWorker),
                _copy(night, job, machine_for) as copy,
            ):
                checks.sort(key=lambda check: not check.named)
                runs = undisturbed(copy.runs(copy.check_clean(checks, tip, every=True)))
                branch.note_passed(green := [run.check for run in runs if run.passed], tip)
                passed += green
    return {check: group for check, group in owners.items() if check not in passed}


def _newest(group: list[Job]) -> Job:
    """They share a check, so it stands for all."""
    return max(group, key=lambda job: job.ended or "")


@contextlib.contextmanager
def _copy(night: Night, job: Job, machine_for: Callable[[Job], Machine]) -> Iterator[Copy]:
    machine = machine_for(job)
    folder = free_folder(night.payer, job.repo, machine.name)
    copy = machine.place(copy_for(night.payer, night.branches(job.repo), job, folder))
    copy.remove()
    try:
        yield copy
    finally:
        copy.remove()


def _despite_losses(ask: Callable[[], str | None]) -> str | None:
    for _ in range(MOST_LOSSES):
        try:
            return ask()
        except Interrupted as stop:
            if stop.reason != Reason.WORKER_LOST:
                raise
    raise NoWorker("Its workers kept being lost.")


def _who_broke(
    night: Night, check: Check, group: list[Job], landed: list[Job], machine_for: Callable[[Job], Machine]
) -> str | None:
    job = _newest(group)
    branch = night.branches(job.repo)
    if not (tip := branch.tip()) or not job.commit:
        return None
    later = list(branch.repository.objects.log(tip, f"^{job.commit}"))
    names = {other.commit: other.key for other in landed}
    passed_on = job.decided.commit if job.decided else job.commit
    if passed_on in later:  # it landed with other jobs, and the commits between were never checked
        later = later[later.index(passed_on) + 1 :]
    elif passed_on != job.commit:  # replayed since, so the base is a suspect too
        later, names[job.commit] = [job.commit, *later], branch.base_name
    if not later:
        return None
    night.log("checking it on the final tip", job.key)
    with _copy(night, job, machine_for) as copy:

        def fails(commit: str) -> bool:
            checked = on_the_branch(copy, check, commit, waive=job.waives(check))
            night.logbook.note_flaky(job.repo, checked.flaky)
            return not checked.passed

        if not fails(tip):
            branch.note_passed([check], tip)
            return None
        first = later[bisect.bisect_left(later, True, hi=len(later) - 1, key=fails)]
    culprit = names.get(first, first[:12])
    night.log(f"{culprit} broke the check of {', '.join(j.key for j in group)}.")
    return culprit
