"""At the night's end, every accepted job's checks on the final tip: later work may have broken them."""

import bisect
from collections.abc import Callable, Mapping
from functools import partial

from ops.job.active import Machine, copy_for, free_folder
from ops.job.checking import on_the_branch
from ops.night.context import Night
from ops.workers import Machines, wait_for_one
from pm.errors import NightError
from pm.job import Check, Interrupted, Job, NotAccepted, Reason
from pm.tasks import Task, by_check
from pm.workers import MOST_LOSSES, NoWorker


def check_final_tips(night: Night, landed_in: Mapping[str, Task], machines: Machines) -> None:
    """`landed_in` has a task for each repository: where that may run, so may its checks."""
    for name, task in landed_in.items():
        branch = night.branches(name)
        landed = branch.pending()
        # Not those that the person took in spite of their check.
        checked = [job for job in landed if job.decided and job.decided.passed]
        culprits: dict[int, str | None] = {}
        for check, group in by_check(checked, branch.repo).items():
            try:
                machine_for = partial(wait_for_one, machines, task, stop=night.reason_to_stop)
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
    """`group` shares the check, so its newest job stands for all."""
    job = max(group, key=lambda job: job.ended or "")
    branch = night.branches(job.repo)
    tip = branch.tip()
    on_tip = (
        other for other in landed if other.decided and other.decided.passed and other.decided.commit == tip
    )
    if not tip or not job.commit or any(check.same_as(ran) for other in on_tip for ran in other.checks):
        return None
    night.log("checking it on the final tip", job.key)
    machine = machine_for(job)
    copy = machine.place(copy_for(night.payer, branch, job, free_folder(night.payer, job.repo, machine.name)))
    copy.remove()
    later = list(copy.objects.log(tip, f"^{job.commit}"))
    names = {other.commit: other.key for other in landed}
    if job.decided and job.decided.commit != job.commit:  # replayed since, so the base is a suspect too
        later, names[job.commit] = [job.commit, *later], branch.base_name

    def fails(commit: str) -> bool:
        checked = on_the_branch(copy, check, commit, waive=job.waives(check))
        night.logbook.note_flaky(job.repo, checked.flaky)
        return not checked.passed

    try:
        if later and fails(tip):
            first = later[bisect.bisect_left(later, True, hi=len(later) - 1, key=fails)]
            culprit = names.get(first, first[:12])
            night.log(f"{culprit} broke the check of {', '.join(j.key for j in group)}.")
            return culprit
        if later:
            branch.note_passed([check], tip)
        return None
    finally:
        copy.remove()
