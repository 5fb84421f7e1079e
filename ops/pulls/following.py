"""Bringing the records into line with the forge: merged means merged, and closed means dropped."""

from ops.branches.landings import Gains, trailers
from ops.forge.protocol import unless
from ops.job.drop import drop_jobs
from ops.pulls.context import PullRequests
from pm import choosing
from pm.errors import CannotDo
from pm.forge import PullRequest
from pm.job import Job
from pm.pulls.records import FirstFormat, Pull, Shown, Version


def follow(prs: PullRequests) -> None:
    """A record ends only after its jobs are settled, so a run that was killed is finished by the next."""
    _take_over_first_format(prs)
    found = [(pull, _look_up(prs, pull)) for pull in prs.records.open]
    for pull, seen in found:
        _settle_push(prs, pull, seen)
        if seen:
            pull.number, pull.url = seen.number, seen.url
        elif pull.number or not pull.pushed:
            # It was deleted, or never got anywhere: its work is offered anew.
            pull.state = "closed"
    prs.save()
    # Later ones first: one may have been merged into the one under it, and that into the base.
    for pull, seen in reversed(found):
        if seen and seen.state == "open":
            prs.seen[pull.head] = seen
        elif seen:
            (_merged if seen.state == "merged" else _closed)(prs, pull, seen)
            pull.state = seen.state
            prs.save()


def _look_up(prs: PullRequests, pull: Pull) -> PullRequest | None:
    forge = prs.forge
    if not pull.number:  # it may have been opened just before a kill, and even have ended since
        return forge.find_pull(pull.head) or (
            forge.ended_pull(pull.head, pull.pushed.tip) if pull.shown and pull.pushed else None
        )
    with unless("missing"):
        if (seen := forge.pull(pull.number)).head == pull.head:  # else the remote leads elsewhere now
            return seen
    return forge.find_pull(pull.head)  # this raises too, if it is the repository that cannot be seen


def _settle_push(prs: PullRequests, pull: Pull, seen: PullRequest | None) -> None:
    """Find out whether a push that was cut short arrived."""
    if version := pull.pushing:
        objects = prs.branch.repository.objects
        there = version.tip if seen and seen.head_commit == version.tip else prs.remote.tip(pull.head)
        if there == version.tip or (
            there and not objects.missing(version.tip) and objects.contains(there, version.tip)
        ):
            pull.pushed = version
        pull.pushing = None


def _merged(prs: PullRequests, pull: Pull, seen: PullRequest) -> None:
    jobs, pushed = prs.pending_in(pull), pull.pushed.jobs if pull.pushed else {}
    if under := next((other for other in prs.records.open if other.head == seen.base), None):
        under.joined += [job.place.id for job in jobs]
        under.orders += pull.orders
    elif seen.base.startswith("night/"):
        prs.tell(f"{seen.url} was merged into {seen.base}, which leads nowhere now, so it is offered anew.")
    elif seen.base != prs.remote.base:
        _drop(prs, jobs, f"{seen.url} was merged into {seen.base} and not {prs.remote.base}")
    else:
        for job in jobs:
            if job.commit and pushed.get(job.place.id, job.uid) != job.uid:
                prs.branch.repository.archive(f"{job.date}-{job.key}", job.commit)
                prs.tell(
                    f"{seen.url} was merged without the revision of {job.key}, which is {job.commit[:12]}."
                )
        _take_the_base(prs)
        # A squash may have lost the trailers and changed the lines, and then only the forge knows.
        for job in prs.pending_in(pull):
            if job.commit and job.place.id in pushed:
                job.merge(job.commit, seen.merge_commit or prs.remote.base_commit)
                prs.logbook.save(job)
        prs.current.branches.reconcile()


def _closed(prs: PullRequests, pull: Pull, seen: PullRequest) -> None:
    if seen.base.startswith("night/") and seen.base not in prs.remote.heads:
        prs.tell(f"{seen.url} was closed when the branch under it was deleted, so it is offered anew.")
    elif prs.pending_in(pull):
        _notice_merges_by_hand(prs, prs.pending_in(pull))
        _drop(prs, prs.pending_in(pull), f"{seen.url} was closed")


def _drop(prs: PullRequests, jobs: list[Job], why: str) -> None:
    if not jobs:
        return
    waits, ids = prs.current.waits(), {job.id for job in jobs}
    on_top = (job for job in prs.branch.pending() if any(each.id in ids for each in waits.brought_with(job)))
    try:
        dropped = drop_jobs(prs.current, list(on_top), check=False, tell=prs.tell)
    except CannotDo as error:
        raise CannotDo(f"{why}, but its work cannot be dropped. {error.cause}", error.fix) from None
    undo = prs.current.waits().command("accept", *dropped)
    prs.tell(f"{why}, so this is dropped: {', '.join(choosing.keys(dropped))}. To undo that: {undo}")
    # An edit since the closing was seen before the drop, and would not count.
    for job in (job for job in dropped if job.id in ids and job.kind == "order"):
        task = waits.open_task(job)
        if task and (task.definition != job.definition or task.order.material not in job.asked):
            job.run_again("")
            prs.logbook.save(job)
            prs.tell(f"{job.key} runs again, since its order has been edited.")


def _notice_merges_by_hand(prs: PullRequests, jobs: list[Job]) -> None:
    record = prs.branch.require_record()
    if Gains(prs.branch.repository.objects, record.fork, prs.remote.base_commit).of_jobs(jobs):
        _take_the_base(prs)


def _take_the_base(prs: PullRequests) -> None:
    """Later nights build on the forge's base, even before the person has pulled."""
    branch, remote = prs.branch, prs.forge.place.remote
    record = branch.require_record()
    record.remote = "" if remote == branch.repository.remote(branch.base_name) else remote
    branch.save(record)
    branch.build_on(prs.remote.base_commit)
    prs.current.branches.reconcile()


def _take_over_first_format(prs: PullRequests) -> None:
    """That record names no jobs, so they are read from what it pushed."""
    name, objects = f"pull-request:{prs.repo.name}", prs.branch.repository.objects
    if not (old := prs.logbook.recall(name, FirstFormat)):
        return
    pending, base = prs.branch.pending(), prs.branch.base()
    seen = prs.forge.find_pull(old.head)
    if seen and (known := [commit for commit in old.pushed if commit and not objects.missing(commit)]):
        commit = seen.head_commit if seen.head_commit in known else known[-1]
        messages = objects.log(commit, f"^{base}").values()
        uids = {key: uid for each in messages for key, uid in _keys_and_uids(each)}
        jobs = {job.place.id: uids[job.key] for job in pending if job.key in uids}
        pull = Pull(head=old.head, whole=True, by_hand=not all(map(_keys_and_uids, messages)))
        pull.pushed = Version(onto=objects.merge_base(commit, base), commit=commit, tip=commit, jobs=jobs)
        pull.shown = Shown(title=seen.title, parts={}, base=seen.base, draft=False)
        prs.records.pulls.append(pull)
    elif pending:
        _notice_merges_by_hand(prs, pending)
    with prs.logbook.together():
        prs.save()
        prs.logbook.remember(name, None)


def _keys_and_uids(message: str) -> list[tuple[str, str]]:
    return list(zip(trailers("Night-Job", message), trailers("Night-Id", message), strict=False))
