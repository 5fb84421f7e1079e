"""Bringing pending work into each repository's base.

Everything that can refuse does so before anything moves, in any repository. After that each step is read
from git and the book and not from a note of ours, so a merge that was killed is finished by the next.
"""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field

from ops.branches.night_branch import NightBranch
from ops.git.base_branch import Advance
from ops.git.replay import Conflict, replay
from ops.git.snapshot import lying_elsewhere
from ops.job.recheck import Tell, recheck
from ops.morning.by_hand import tell_of_side_commits
from ops.morning.ticks import tick_finished
from ops.pulls import catch_up
from ops.recovery.current import Current
from pm import choosing
from pm.errors import CannotDo
from pm.job import OFF_THE_BRANCH, UNDONE_OR_LOST, Job
from pm.logbook import Logbook
from pm.text import plural
from pm.waiting import Wait


@dataclass
class Offer:
    """What one repository's base would become."""

    branch: NightBranch
    jobs: list[Job]
    commit: str


@dataclass(frozen=True)
class Delivered:
    repo: str
    base: str
    commit: str
    jobs: list[str]
    pull_request: str | None = None


@dataclass
class Merged:
    merged: list[str] = field(default_factory=list)
    ticked: list[str] = field(default_factory=list)
    repos: list[Delivered] = field(default_factory=list)


def merge(current: Current, names: Sequence[str], *, check: bool, tell: Tell) -> Merged:
    """Merge the named jobs with what they need, or with no name everything; then tick what is finished."""
    catch_up(current, tell)
    chosen = chosen_by(current.logbook, names) if names else None
    offers = _everything(current, tell) if chosen is None else _parts(current, chosen)
    for need in choosing.with_needs(current.logbook, chosen or [j for offer in offers for j in offer.jobs]):
        if need.landing in UNDONE_OR_LOST:
            fix = f"Settle that first, with `night accept {need.key}` or `night drop {need.key}`."
            raise CannotDo(f"That work needs {need.key}, which is {need.landing}.", fix)
    for offer in offers:  # before the checks too, which may take minutes
        _advance(offer)
    for offer in offers if check else ():
        recheck(current, offer.branch, offer.jobs, offer.commit, tell)
    for offer in offers:
        offer.commit = offer.branch.messages.sealed(offer.commit, offer.branch.base())
    advances = [_advance(offer) for offer in offers]
    for advance in advances:
        advance.make()
        _tell_of_handovers(advance, tell)
    result = Merged()
    for offer in offers:
        for job in offer.jobs:
            if job.awaits_revision:
                tell(f"{job.key} is merged as it was, so its revision is called off.")
            tell_of_side_commits(current, job, tell)
        branch, keys = offer.branch, choosing.keys(offer.jobs)
        result.repos.append(Delivered(branch.repo.name, branch.base_name, offer.commit, keys))
        result.merged += keys
    current.branches.reconcile()
    result.ticked = tick_finished(current, tell, chosen)
    for offer, advance in zip(offers, advances, strict=True):
        advance.mark_its_start()  # ticking a plan is a commit of its own
        _put_the_rest_on_the_base(offer.branch)
    current.branches.reconcile()
    return result


def _everything(current: Current, tell: Tell) -> list[Offer]:
    """But for work that waits for a revision."""
    waits = current.waits()
    held = [j for j in waits.open_jobs if j.landing and waits.of(j) == Wait.REVISION]
    if held:
        names = [waits.name(job) for job in held]
        tell(f"Left for after the revision: {', '.join(names)}. Name a job to merge it as it is.")
    offers = []
    for branch in branches_to_merge(current, tell):
        if not any(job.repo == branch.repo.name for job in held):
            offers.append(_whole(branch, tell))
        elif rest := [job for job in branch.pending() if job not in held]:
            offers.append(_part(branch, rest))
    return list(filter(None, offers))


def branches_to_merge(current: Current, tell: Tell) -> list[NightBranch]:
    waiting = {job.repo: job.branch for job in current.logbook.find(Job, landing="pending")}
    for repo in sorted(waiting.keys() - {branch.repo.name for branch in current.branches}):
        tell(
            f"{waiting[repo]} is left unmerged: the charter no longer has {repo}. Put it back under `repos`."
        )
    # A repository that is in trouble, with nothing pending, holds up no other.
    return [
        b for b in current.branches if b.repo.name in waiting or b.repo.name not in current.branches.troubles
    ]


def chosen_by(logbook: Logbook, names: Sequence[str]) -> list[Job]:
    """The accepted jobs that `names` mean, with what they need."""
    asked = []
    for name in names:
        jobs = choosing.named(logbook, name)
        if not (accepted := [job for job in jobs if job.accepted and job.landing not in OFF_THE_BRANCH]):
            cause = f"{name} is {jobs[-1].landing or jobs[-1].state}, so it is not on the night branch."
            raise CannotDo(cause, f"`night accept {name}` puts it there.")
        asked += accepted
    return choosing.with_needs(logbook, asked)


def _parts(current: Current, chosen: list[Job]) -> list[Offer]:
    pending = [job for job in chosen if job.landing == "pending"]
    repos = dict.fromkeys(job.repo for job in pending)
    return [_part(current.branches(repo), [job for job in pending if job.repo == repo]) for repo in repos]


def _whole(branch: NightBranch, tell: Tell) -> Offer | None:
    record, work, jobs = branch.record, branch.unmerged(), branch.pending()
    if not record or not work:
        return None
    upstream = None if jobs else branch.upstream()
    if upstream and (remotely := branch.unmerged(upstream)) and not remotely.commits:
        return None  # it comes with the person's next pull
    try:
        commit = work.on_base() if work.commits else work.base
    except Conflict as conflict:
        raise CannotDo(
            f"In {branch.repo.name}, {work.culprit(conflict)} conflicts with {branch.base_name}.",
            f"Nothing was changed. Merge {branch.base_name} into {record.name} by hand, or name the jobs "
            "to merge, or `night drop` the one that conflicts.",
        ) from None
    commit, remarks = branch.with_later_commits(record, commit)
    for remark in remarks:
        tell(remark)
    return Offer(branch, jobs, commit) if commit != work.base else None


def _part(branch: NightBranch, jobs: list[Job]) -> Offer:
    work = branch.require_unmerged()
    try:
        return Offer(branch, jobs, replay(work.objects, work.commits_of(jobs), work.base))
    except Conflict as conflict:
        raise CannotDo(
            f"In {branch.repo.name}, {work.culprit(conflict)} conflicts with {branch.base_name}, "
            "or builds on work that you did not name.",
            f"Nothing was changed. Name that work too, or merge {jobs[0].branch} by hand.",
        ) from None


def _advance(offer: Offer) -> Advance:
    snapshots = [job.handover for job in offer.jobs if job.handover]
    return Advance(offer.branch.repository, offer.branch.base_name, offer.commit, snapshots)


def _tell_of_handovers(advance: Advance, tell: Tell) -> None:
    if advance.replaced:
        files = plural(len(advance.replaced), "uncommitted file")
        tell(f"The finished work has replaced {files} that you handed over in {advance.folder}.")
    for folder in lying_elsewhere(advance.repository, advance.snapshots, advance.new):
        tell(f"{folder} still has the files as you handed them over. The finished work is on {advance.name}.")


def _put_the_rest_on_the_base(branch: NightBranch) -> None:
    """So that `git log base..night/<date>` shows what still waits. The next night would do the same."""
    record, work = branch.record, branch.unmerged()
    if record and work and record.name not in branch.repository.checked_out():
        with contextlib.suppress(Conflict):
            rest = work.on_base()
            record.fork = record.base = work.base
            branch.point(record, work.tip, rest)
