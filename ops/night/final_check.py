"""At the night's end, every accepted job's check on the final tip: later work may have broken it."""

import bisect
from collections.abc import Iterable

from ops.job.active import copy_for, free_folder
from ops.night.context import Night
from pm.errors import NightError
from pm.job import Job, NotAccepted


def check_final_tips(night: Night, repos: Iterable[str]) -> None:
    for name in repos:
        jobs = night.branches(name).pending()
        sharing: dict[object, list[Job]] = {}
        for job in jobs:
            if job.decided and job.decided.passed:  # not so when the person took it in spite of its check
                sharing.setdefault(tuple((check.command, check.dir) for check in job.checks), []).append(job)
        for group in sharing.values():
            try:
                _check(night, group, jobs)
            except (NotAccepted, NightError) as error:
                night.remark(f"The check of {group[-1].key} could not be run on the final tip. {error}")


def _check(night: Night, group: list[Job], landed: list[Job]) -> None:
    """`group` shares one check, so its newest job stands for all."""
    job = max(group, key=lambda job: job.ended or "")
    branch = night.branches(job.repo)
    tip, culprit = branch.tip(), None
    if tip and job.commit and not any(j.decided and j.decided.commit == tip for j in group):
        night.log("checking it on the final tip", job.key)
        copy = copy_for(night.payer, branch, job, free_folder(night.payer, job.repo))
        copy.remove()
        later = list(copy.objects.log(tip, f"^{job.commit}"))
        names = {other.commit: other.key for other in landed}
        if job.decided and job.decided.commit != job.commit:  # replayed since, so the base is a suspect too
            later, names[job.commit] = [job.commit, *later], branch.base_name

        def fails(commit: str) -> bool:
            return not copy.check_clean(job.checks, commit).passed

        try:
            if later and fails(tip):
                first = later[bisect.bisect_left(later, True, hi=len(later) - 1, key=fails)]
                culprit = names.get(first, first[:12])
                night.log(f"{culprit} broke the check of {', '.join(j.key for j in group)}.")
            elif later:
                branch.note_passed(job.checks, tip)
        finally:
            copy.remove()
    for member in group:
        if member.broken_by != culprit:
            member.broken_by = culprit
            night.logbook.save(member)
