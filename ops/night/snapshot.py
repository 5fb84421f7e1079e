"""The snapshot: tonight's picks, and where each repository stood when the night began."""

from ops.branches.night_branch import NightBranch
from ops.git.command import GitError
from ops.git.snapshot import not_handed_over
from ops.night.context import Night
from ops.night.picks import fix_picks
from pm.errors import NightError


def snapshot(night: Night) -> None:
    night.require_go()
    orders = [task.order for task in fix_picks(night).tasks]
    for name in dict.fromkeys(order.repo for order in orders):
        try:
            _open(night, night.branches(name))
            handovers = [order.handover for order in orders if order.repo == name and order.handover]
            _save_uncommitted(night, night.branches(name), handovers)
        except NightError as error:  # the work stage tries again, and sets its jobs aside
            night.remark(f"{name} could not be readied: {error}")


def _open(night: Night, branch: NightBranch) -> None:
    name = branch.repo.name
    if night.charter.fetch:
        try:
            branch.repository.fetch(branch.base_name, branch.record.remote if branch.record else "")
        except GitError as error:
            night.remark(f"{name} was not fetched, so its base may be old: {error}")
    if remark := night.branches.open(name, night.date):
        night.remark(remark)
    night.log(f"{name}: {branch.base_name} is at {branch.base()[:12]}")


def _save_uncommitted(night: Night, branch: NightBranch, handovers: list[str]) -> None:
    repository, ref = branch.repository, f"refs/night/snapshots/{night.date}"
    if not (found := not_handed_over(repository, handovers)):
        return
    head, tree = found
    earlier = repository.resolve(ref)
    if not earlier or repository.objects.tree(earlier) != tree:
        if earlier:
            repository.archive(f"snapshot-{night.date}", earlier)
        commit = repository.objects.commit(tree, head, f"Uncommitted on {night.date}\n", repository.author())
        repository.move({ref: (earlier, commit)})
    night.remark(
        f"{branch.repo.name} had uncommitted changes. They are saved at {ref}, and are not on the branch."
    )
