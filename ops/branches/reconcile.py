"""Bringing one repository's records into line with git, where people merge, reset, delete and rewrite."""

import contextlib
import zlib
from functools import cache

import msgspec

from ops.branches.landings import Gains, carrier, is_squash
from ops.branches.night_branch import NightBranch
from ops.git.objects import Objects
from ops.git.replay import Conflict, replay
from ops.git.repository import ReadOnlyRepository
from pm import revisions
from pm.job import UNMERGED, Job
from pm.records import Branch
from pm.text import code

_MERGES_WATCHED = 200  # an older merge that is undone goes unnoticed


def reconcile(branch: NightBranch) -> None:
    if not (record := branch.record):
        return
    logbook, name = branch.logbook, branch.repo.name
    _follow_revisions(branch)
    recent = [
        job
        for landing in ("merged", "dropped")
        for job in logbook.find(Job, landing=landing, repo=name, last=_MERGES_WATCHED)
    ]
    jobs = list({job.id: job for job in recent + logbook.open_jobs() if job.repo == name}.values())
    jobs = sorted((job for job in jobs if job.outcome != "running"), key=lambda job: job.place.id)
    before = {each.id: msgspec.json.encode(each) for each in jobs}
    base, tip, upstream = branch.base(), branch.tip(), branch.upstream()
    gone = _forget_what_is_gone(branch, record, jobs, base, tip)

    def state() -> tuple[str, ...]:
        landings = zlib.crc32(repr([(job.id, job.landing, job.commit) for job in jobs]).encode())
        return base, tip or "", upstream or "", record.name, str(landings)

    if record.reconciled != state() or any(job.landing in UNMERGED and job.commit in gone for job in jobs):
        _follow_the_base(branch, record, jobs, gone, base, upstream)
        _follow_the_branch(branch, record, jobs, gone, tip)
        _save(branch, jobs, before)
        branch.save(record)  # what follows reads its fork, and the stored one may be gone
        _leave_out_undone(branch, record, jobs)
        _note_what_fits(branch, jobs)
        record.reconciled = state()
    record.base_name = branch.base_name
    _save(branch, jobs, before)
    if record != branch.record:
        branch.save(record)


def _follow_revisions(branch: NightBranch) -> None:
    """First of all, or work that a killed revision has replaced would pass for dropped."""
    logbook = branch.logbook
    for first in (job for job in logbook.open_jobs() if job.repo == branch.repo.name):
        if not (first.awaits_revision and (job := revisions.answer_to(logbook, first))):
            continue
        if job.outcome == "interrupted":
            if commit := branch.landed_commit(job):
                branch.accept(job, commit)
            elif branch.repository.objects.missing(job.start, job.first_tree, job.last_tree):
                revisions.start_anew(first)
                logbook.save(first)
        revisions.settle(logbook, job)
    revisions.free_copies(logbook)


def _save(branch: NightBranch, jobs: list[Job], stored: dict[int, bytes]) -> None:
    for job in jobs:
        if (now := msgspec.json.encode(job)) != stored[job.id]:
            stored[branch.logbook.save(job).id] = now


def _forget_what_is_gone(
    branch: NightBranch, record: Branch, jobs: list[Job], base: str, tip: str | None
) -> set[str]:
    """After history was rewritten and pruned, or cloned anew. Returns the objects that are gone."""
    objects = branch.repository.objects
    named = (name for j in jobs for name in (j.commit, j.start, j.first_tree, j.last_tree, j.merged_in))
    gone = objects.missing(
        record.fork, record.base, *record.reconciled[:1], *record.superseded.values(), *named
    )
    if record.base in gone:
        record.base = base
    if record.fork in gone:
        record.reconciled = (record.fork,)
        record.fork = (objects.merge_base(tip, base) if tip else "") or base
    record.superseded = {name: then for name, then in record.superseded.items() if then not in gone}
    for job in (job for job in jobs if not job.landing):
        if job.commit in gone or (job.gone and not job.commit):  # a rewritten side branch still has the work
            side = branch.repository.branch_tip(job.branch) if job.branch else None
            found = carrier(job, objects.log(side, f"^{base}")) if side else None
            if job.outcome != "interrupted":
                job.gone = "" if found else job.commit or job.gone
            job.commit = found
        if job.outcome == "interrupted" and job.start in gone and job.attempts:
            job.gone = job.start
            job.run_again()
        elif job.outcome == "interrupted" and job.last_tree in gone:  # its copy still has the files
            for attempt in job.attempts:
                attempt.tree = ""
        if job.handover and job.first_tree in gone and job.start not in gone:  # no ref held that tree
            handed = branch.repository.resolve(job.handover)
            if handed and (since := objects.merge_base(handed, job.start)):
                objects.apply(since, handed, job.start)  # makes the same one again
    return gone


def _follow_the_base(
    branch: NightBranch, record: Branch, jobs: list[Job], gone: set[str], base: str, upstream: str | None
) -> None:
    """Find the work that the base has gained, and the merged work that it has no more."""
    objects, targets = branch.repository.objects, [base, *filter(None, [upstream])]
    last_base = next(iter(record.reconciled), record.base)
    replaced = all(job.start in gone for job in jobs if job.landing == "merged")
    same_base = record.base_name in ("", branch.base_name)  # another branch says nothing about a merge
    doubted: dict[str, list[Job]] = {}
    for job in _in_doubt(objects, jobs, gone, last_base, targets):
        doubted.setdefault(_before_its_merge(objects, job, gone, record.fork, base), []).append(job)
    for fork, sought in doubted.items():
        missed = [job for job in _merge_if_gained(branch, sought, fork, targets) if job.landing == "merged"]
        for index, job in enumerate(missed):
            if same_base and _was_undone(objects, job, missed[index + 1 :], base, fork, gone, replaced):
                job.merged_in = job.merged_in or last_base
                job.undo()
            else:
                job.merged_in = ""
    ahead = objects.log(upstream, f"^{base}") if upstream and objects.contains(upstream, base) else {}
    if upstream and any(job.landing == "merged" and job.merged_in in ahead for job in jobs):
        branch.build_on(upstream)


def _in_doubt(
    objects: Objects, jobs: list[Job], gone: set[str], last_base: str, bases: list[str]
) -> list[Job]:
    """Those whose work the base may have gained or lost since it was at `last_base`."""
    marks = {last_base, *(job.merged_in or job.commit or "" for job in jobs if job.landing == "merged")}
    outside = objects.log(*(marks - gone - {""}), bases[0], *(f"^{base}" for base in bases)).keys()

    def in_doubt(job: Job) -> bool:
        if job.landing != "merged":  # dropped work may still turn up: a pull request outlives its branch
            watched = (job.live or job.merged_in) and job.accepted and job.commit and not job.retry
            return bool(job.landing and (job.landing != "dropped" or watched))
        if job.merged_in:
            return job.merged_in in outside or job.merged_in in gone
        # Format 1 did not say where it was merged.
        return job.commit in outside and last_base in outside and objects.contains(last_base, str(job.commit))

    return list(filter(in_doubt, jobs))


def _before_its_merge(objects: Objects, job: Job, gone: set[str], fork: str, base: str) -> str:
    """A commit from before the base could have gained it; empty for all of history."""
    if not job.commit or job.commit in gone:
        return ""
    if not job.merged_in and job.landing != "merged":
        return fork
    parents = objects.git("rev-parse", f"{job.commit}^@").split()  # none where a shallow history is cut
    return objects.merge_base(parents[0], base) if parents else ""


def _merge_if_gained(branch: NightBranch, jobs: list[Job], fork: str, targets: list[str]) -> list[Job]:
    """Returns those whose work none of `targets` has gained since `fork`."""
    tips = list(filter(None, (branch.tip(), branch.repository.resolve(branch.last_tip_ref))))
    for target in targets:
        gains = Gains(branch.repository.objects, fork, target)
        found = gains.of_jobs(jobs, tips)
        for job in (job for job in jobs if job.uid in found):
            commit = found[job.uid]
            # If a squash is undone, each of its jobs needs its own commit again.
            keeps = is_squash(gains.messages.get(commit, "")) and not gains.objects.missing(job.commit)
            job.merge((keeps and job.commit) or commit, commit if commit in gains.messages else target)
        if not (jobs := [job for job in jobs if job.uid not in found]):
            break
    return jobs


def _was_undone(
    objects: Objects, job: Job, later: list[Job], base: str, fork: str, gone: set[str], replaced: bool
) -> bool:
    """Of merged work that the base lacks, as it does the `later`. `replaced`: all of history is new."""
    if job.commit not in gone:
        return bool(fork)  # a history that is unrelated, or cut short, says nothing
    # A reset takes the latest merges; the files of an older one may have been deleted since.
    latest_first = reversed([job, *later])
    return not replaced or all(
        each.commit in gone and _never_had(objects, base, each) for each in latest_first
    )


def _never_had(objects: Objects, base: str, job: Job) -> bool:
    """Whether the base's whole history lacks one of the job's files."""
    is_whole = objects.git("rev-parse", "--is-shallow-repository") == "false"
    return is_whole and not all(objects.git("rev-list", "-1", base, "--", path) for path in job.files)


def _follow_the_branch(
    branch: NightBranch, record: Branch, jobs: list[Job], gone: set[str], tip: str | None
) -> None:
    """Find each unmerged job's commit. The person drops work by taking it off the branch."""
    objects, last_tip = branch.repository.objects, branch.repository.resolve(branch.last_tip_ref)
    sought = [job for job in jobs if job.landing in ("pending", "lost")]
    tips = list(filter(None, (tip, last_tip)))
    found = Gains(objects, record.fork, tip).of_jobs(sought, tips) if tip and sought else {}
    for job in jobs:
        if job.landing == "undone" and tip:  # its own commit, and not a squash that the base once had
            alone = {c: m for c, m in objects.log(tip, f"^{branch.base()}").items() if not is_squash(m)}
            job.commit = carrier(job, alone, by_id_alone=True) or job.commit
        if job in sought and job.uid in found:
            job.land(found[job.uid], record.name)
        elif job.landing in ("pending", "undone", "lost", "dropped") and job.commit in gone:
            job.commit, job.gone = None, job.commit or ""
            if job.landing != "dropped":
                job.lose()
        elif job.landing == "pending":
            job.drop() if last_tip else job.lose()  # nobody deletes that ref, but a new clone lacks it


def _leave_out_undone(branch: NightBranch, record: Branch, jobs: list[Job]) -> None:
    """Take work whose merge was undone off the branch, with whatever cannot stand without it."""
    undone = [job for job in jobs if job.landing == "undone"]
    if not undone or not (work := branch.unmerged()):
        return
    on_it = work.objects.log(work.tip, f"^{work.base}")
    own = [job for job in undone if job.commit in on_it or job.merged_in in on_it]
    pending = {job.commit: job for job in jobs if job.landing == "pending"}
    tip, replayed, yours = work.base, [], []
    for commit in work.commits if own else ():
        job = pending.get(commit)
        with contextlib.suppress(Conflict):
            if not job or not any({other.key, other.parent} & set(job.needs) for other in undone):
                tip = replay(work.objects, [commit], tip)
                replayed += [(job, tip)] if job else []
                continue
        if job:
            job.undo()
            undone.append(branch.logbook.save(job))
        else:
            yours.append(commit)
    for job in undone:
        branch.repository.archive(f"{job.date}-{job.key}", job.commit or work.tip)
    if yours:
        names = ", ".join(work.culprit(Conflict(commit)) for commit in yours)
        back = code(f"git cherry-pick {' '.join(commit[:12] for commit in yours)}")
        own[0].took_along = f"With it, {record.name} loses {names}. To have that again: {back}."
    # A look goes on naming the commits that the branch really has.
    if own and not isinstance(branch.repository, ReadOnlyRepository):
        for job, commit in replayed:
            job.land(commit, record.name)
        record.fork = record.base = work.base
        branch.point(record, work.tip, tip)


def _note_what_fits(branch: NightBranch, jobs: list[Job]) -> None:
    """So that no view prints a merge, a drop or an accept that would be refused for a conflict."""
    offered = [
        job for job in jobs if job.commit and not job.is_note and job.landing not in ("merged", "dropped")
    ]
    if not offered:
        return
    objects, work, base = branch.repository.objects, branch.unmerged(), branch.base()
    changes = objects.differences(work.fork, base) if work and work.fork != base else []
    moved = {entry.path for entry in changes}

    @cache
    def whole() -> str | None:
        if not (work and work.commits):
            return base
        # A look leaves undone work on the branch, which a command takes off first.
        stale = any(
            job.landing == "undone" and objects.contains(work.tip, str(job.commit)) for job in offered
        )
        with contextlib.suppress(Conflict):
            return replay(objects, work.commits, base) if stale else work.on_base()
        return None

    place = {commit: index for index, commit in enumerate(work.commits if work else ())}
    offered.sort(key=lambda job: place.get(job.commit or "", len(place)))
    for index, job in enumerate(offered):
        pending = job.landing == "pending"
        peers = [other for other in offered[:index] if job.landing and other.landing == job.landing]
        under = [other for other in peers if not set(other.files).isdisjoint(job.files)]
        onto = base if pending else whole() or (work.tip if work else base)
        alone = (pending and not under and moved.isdisjoint(job.files)) or _fits(objects, [job], onto)
        squashed = [other for other in offered if other.commit == job.commit and other is not job]
        job.builds_on = tuple(other.uid for other in squashed + ([] if alone else under))
        job.clashes = not (alone or (pending and whole()) or _fits(objects, [*_below(job, peers), job], onto))


def _below(job: Job, earlier: list[Job]) -> list[Job]:
    found = [job]
    for other in reversed(earlier):
        if any(other.uid in each.builds_on for each in found):
            found.insert(0, other)
    return found[:-1]


def _fits(objects: Objects, jobs: list[Job], onto: str) -> bool:
    try:
        return bool(replay(objects, dict.fromkeys(str(job.commit) for job in jobs), onto))
    except Conflict:
        return False
