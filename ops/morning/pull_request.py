"""`night merge --pr`: offering work on the forge instead of merging it."""

from collections.abc import Sequence

from ops.job.recheck import Tell
from ops.morning.by_hand import tell_of_side_commits
from ops.morning.merge import Delivered, Merged, branches_to_merge, chosen_by
from ops.morning.ticks import tick_finished
from ops.pulls import held_back, note_held
from ops.pulls.context import PullRequests
from ops.pulls.following import follow
from ops.pulls.preparing import Request, prepare
from ops.pulls.sending import close_the_empty, send
from ops.recovery.current import Current
from pm import choosing


def offer(
    current: Current, names: Sequence[str], *, each: bool, check: bool, tell: Tell
) -> tuple[Merged, list[str]]:
    """With why any work is held back. Of several pull requests, one that is refused holds up no other."""
    repos = [PullRequests(current, branch, tell) for branch in branches_to_merge(current, tell)]
    if names:
        wanted = {job.repo for job in chosen_by(current.logbook, names) if job.landing == "pending"}
        repos = [PullRequests(current, current.branches(name), tell) for name in sorted(wanted)]
    for prs in repos:
        follow(prs)
    chosen, plans = chosen_by(current.logbook, names) if names else None, []
    for prs in repos:
        apart = each or prs.repo.pull_requests == "each"
        plan = prepare(
            prs, Request(each=apart, named=chosen, attended=True, checks="run" if check else "skip")
        )
        if plan.held and not plan.ready and not apart:
            raise next(iter(plan.held.values()))
        plans.append((prs, plan))
    result, refusals = Merged(), []
    for prs, plan in plans:
        for sent in send(prs, plan):
            keys = choosing.keys(sent.group.jobs)
            result.repos.append(Delivered(prs.repo.name, sent.base, sent.version.tip, keys, sent.pull.url))
            for job in sent.group.jobs:
                tell_of_side_commits(current, job, tell)
        close_the_empty(prs, plan)
        prs.records.trouble = ""
        note_held(prs, plan)
        refusals += [held_back(group, error) for group, error in plan.held.items()]
    result.ticked = tick_finished(current, tell, chosen)
    current.branches.reconcile()
    return result, refusals
