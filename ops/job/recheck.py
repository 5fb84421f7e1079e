"""Checking, inside the fence, a combination of work that no night has checked."""

from collections.abc import Callable, Sequence
from pathlib import Path

from ops.branches.night_branch import NightBranch
from ops.job.checking import beside
from ops.job.local import LocalCopy
from ops.job.local.setups import may_go_online
from ops.machine.process import Watch
from ops.recovery.current import Current
from ops.sandbox.command import sandbox_fault
from pm.choosing import keys
from pm.errors import CannotDo
from pm.job import Check, Job, NotAccepted, Reason
from pm.tasks import by_check, with_shared
from pm.text import code
from pm.workers import SYSTEM

Tell = Callable[[str], None]


class Unchecked(CannotDo):
    def __init__(self, cause: str) -> None:
        super().__init__(cause, "Nothing was changed. `--no-check` goes ahead all the same.")


def copy_at(current: Current, branch: NightBranch, folder: Path) -> LocalCopy:
    return LocalCopy(
        workspace=current.workspace,
        charter=current.charter,
        repo=branch.repo,
        objects=branch.repository.objects,
        base=branch.base(),
        folder=folder,
        logs=current.workspace.private / "logs/morning",
    )


def recheck(
    current: Current,
    branch: NightBranch,
    jobs: Sequence[Job],
    commit: str,
    tell: Tell,
    watch: Watch | None = None,
) -> None:
    """Raises NightError unless the checks of `jobs` pass on the files of `commit`."""
    if not (to_run := unproved(branch, jobs, commit)):
        return
    if branch.repo.system not in (None, SYSTEM):
        raise Unchecked(f"It cannot be checked here: {branch.repo.name} needs {branch.repo.system}.")
    if fault := sandbox_fault():
        raise Unchecked(f"It cannot be checked: {fault}")
    copy = copy_at(current, branch, current.workspace.copies / "morning")
    copy.may_go_online, copy.watch = lambda: may_go_online(jobs), watch or copy.watch
    copy.remove()
    fork = copy.objects.merge_base(copy.base, commit) or copy.base
    try:
        is_clean = False
        for check, owners in to_run.items():
            if not is_clean:
                copy.build(commit)
            tell(f"{branch.repo.name}: this was never checked together, so running {code(check.command)}")
            copy.hosts = owners[-1].hosts
            waive = any(job.waives(check) for job in owners)
            raw = copy.check([check], commit)
            # The next might pass thanks to what this one wrote, which is fully watched only if it is named.
            is_clean = check.named and not any(run.left for run in copy.runs(raw))
            checked = beside(copy, [check], raw, fork, waive=waive)
            if not checked.passed:
                whose = f"The check of {', '.join(keys(owners))}, {code(check.command)},"
                raise Unchecked(f"{whose} would fail in {branch.repo.name}.\n{checked.tail[-1500:]}".strip())
            branch.note_passed([check], commit)
    except NotAccepted as stop:
        raise Unchecked(f"It cannot be checked: {stop.detail}") from None
    finally:
        copy.remove(setup_too=True)


def unproved(branch: NightBranch, jobs: Sequence[Job], commit: str) -> dict[Check, list[Job]]:
    """Each check that is not known to pass on these files, with the jobs that have it."""
    objects = branch.repository.objects
    tree = objects.tree(commit)
    settled = {(command, folder) for files, command, folder in branch.passes() if files == tree}
    for job in jobs:
        passed_on = job.decided.commit if job.decided and job.decided.passed else None
        if job.reason == Reason.BY_HAND and not passed_on:
            settled.update((check.command, check.dir) for check in with_shared(job.checks, branch.repo))
        elif passed_on and not objects.missing(passed_on) and objects.tree(passed_on) == tree:
            settled.update((check.command, check.dir) for check in job.checks)
    owned = by_check(jobs, branch.repo)
    return {check: owners for check, owners in owned.items() if (check.command, check.dir) not in settled}
