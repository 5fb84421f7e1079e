"""Working out what each pull request is to hold, and checking that. Nothing is sent from here."""

import itertools
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal

from ops.job.recheck import Unchecked, recheck, unproved
from ops.machine.process import Watch
from ops.pulls.commits import Commits, has_own_commits
from ops.pulls.context import PullRequests, stops_all
from pm import choosing
from pm.errors import CannotDo, NightError
from pm.job import Job
from pm.pulls.grouping import Group, concerning, groups_of, stacked
from pm.pulls.records import Pull, Version
from pm.text import plural

_WORKFLOWS = re.compile(r"\.(github|gitea|forgejo)/(workflows|actions)/")


@dataclass(frozen=True, kw_only=True)
class Request:
    each: bool
    named: Collection[Job] | None = None  # None: all pending work
    attended: bool = False
    checks: Literal["run", "skip", "postpone"] = "run"
    watch: Watch | None = None


@dataclass(frozen=True)
class Prepared:
    group: Group
    pull: Pull
    base: str  # the branch that it is to be merged into
    version: Version
    there: str | None  # the remote's tip, if there is something to push over it


@dataclass
class Plan:
    ready: list[Prepared] = field(default_factory=list)
    held: dict[Group, NightError] = field(default_factory=dict)
    postponed: list[Group] = field(default_factory=list)


class _Postponed(Exception):
    pass


def prepare(prs: PullRequests, request: Request) -> Plan:
    """The records are to be followed first."""
    plan = Plan()
    for group in _groups(prs, request):
        try:
            if group.on in plan.postponed:
                raise _Postponed
            if group.on in plan.held:
                raise CannotDo(f"It is stacked on {group.on.name}, which is held back.")
            if prepared := _prepare(prs, request, group, plan.ready):
                plan.ready.append(prepared)
        except _Postponed:
            plan.postponed.append(group)
        except NightError as error:
            if stops_all(error):
                raise
            plan.held[group] = error
    return plan


def title_of(prs: PullRequests, group: Group) -> str:
    """A single job's is the subject of its commit, which a squash will take."""
    if not group.order:
        date = prs.branch.require_record().date
        return f"Night of {date}: {', '.join(choosing.keys(group.jobs)) or 'commits made by hand'}"
    first = group.jobs[0]
    if first.kind == "item":
        return next(
            (order.title for order in prs.current.book.orders if order.key == group.order), first.title
        )
    return prs.branch.repository.objects.git("log", "-1", "--format=%s", str(first.commit))


def _groups(prs: PullRequests, request: Request) -> list[Group]:
    pending = choosing.oldest_first(prs.branch.pending())
    chosen = (
        pending if request.named is None else [j for j in pending if j.id in {n.id for n in request.named}]
    )
    if not request.attended:
        chosen = [job for job in chosen if not prs.is_withdrawn(job)]
    if not prs.branch.tip():
        return []
    groups = groups_of(pending, prs.records.open, chosen, each=request.each)
    if _takes_own_commits(request) and all(group.order for group in groups) and has_own_commits(prs.branch):
        groups.append(Group(None, ""))
    place = prs.forge.place if groups else None
    can_stack = bool(place and place.remote == place.push_remote)
    groups = stacked(groups, prs.current.waits().brought_with, can_stack=can_stack)
    return groups if request.named is None else concerning(groups, chosen)


def _takes_own_commits(request: Request) -> bool:
    return request.attended and not request.each and request.named is None


def _prepare(prs: PullRequests, request: Request, group: Group, ready: list[Prepared]) -> Prepared | None:
    """None if there is nothing of it to offer."""
    if group.lacks:
        need = group.lacks[0]
        if need.landing == "pending":
            raise CannotDo(f"It builds on {need.key}, which you did not name.", "Name that work too.")
        fix = f"Settle that first, with `night accept {need.key}` or `night drop {need.key}`."
        raise CannotDo(f"It needs {need.key}, which is {need.landing}.", fix)
    objects, pull = prs.branch.repository.objects, group.pull or _reopened(prs, group)
    by_hand = not group.order and (_takes_own_commits(request) or bool(pull and pull.by_hand))
    commits, before = Commits(prs, group, by_hand=by_hand), pull.pushed if pull else None
    under = next((each for each in ready if each.group is group.on), None)
    base = under.pull.head if under else prs.remote.base
    digest, jobs = commits.digest(under.version.tip if under else ""), {j.place.id: j.uid for j in group.jobs}
    # With what the person has not pushed.
    as_it_is_here = request.attended and not request.each and not group.order
    moved = as_it_is_here and not under and before and before.onto != prs.branch.base()
    is_unchanged = before and (before.made_from, before.jobs) == (digest, jobs) and not moved
    if pull and before and is_unchanged and pull.head in prs.seen:
        return Prepared(group, pull, base, before, None)

    onto = under.version.tip if under else _base_for(prs, commits, before, as_it_is_here=as_it_is_here)
    if (commit := commits.on(onto)) == onto:
        if group.jobs:
            raise CannotDo(f"It adds nothing to {base}.", "Pull that, or `night drop` the work.")
        return None
    if not pull:
        head = _free_head(prs, group, commit, {each.pull.head for each in ready})
        pull = Pull(head=head, whole=not group.order, orders=[group.order] if group.order else [])
    there = prs.remote.tip(pull.head)
    as_we_left_it = before is not None and there == before.commit
    if as_we_left_it and _is_the_same(prs, commit, there, onto):
        commit = there
    is_ours = not there or as_we_left_it or objects.contains(commit, there)
    tip = commit if is_ours else commits.added_to(there, before, onto, commit)
    if not is_ours:
        prs.tell(f"Somebody else has pushed to {pull.head}. Their commits stay as they are.")
    if tip != there:
        _require_fit_to_push(prs, request, group, [onto, there], tip)
        if request.attended:
            theirs = [there] if there and not as_we_left_it else []
            tip = prs.branch.messages.sealed(tip, onto, *theirs)
            commit = tip if is_ours else commit
    pull.by_hand = by_hand and has_own_commits(prs.branch)
    version = Version(made_from=digest, onto=onto, commit=commit, tip=tip, jobs=jobs)
    return Prepared(group, pull, base, version, None if tip == there else there)


def _base_for(prs: PullRequests, commits: Commits, before: Version | None, *, as_it_is_here: bool) -> str:
    """The base that the work was checked on, unless that would publish commits of the person's unasked."""
    ours, theirs = prs.branch.base(), prs.remote.base_commit
    unpushed = len(prs.branch.repository.objects.log(ours, f"^{theirs}"))
    if unpushed and as_it_is_here:
        prs.tell(f"It also holds {plural(unpushed, 'commit')} of {prs.remote.base} that you had not pushed.")
    if not unpushed or as_it_is_here or (before and before.onto == ours):
        return ours
    commits.require_needs_on(theirs)
    return theirs


def _is_the_same(prs: PullRequests, one: str, other: str, onto: str) -> bool:
    shown = ("log", "--format=%T %B", f"^{onto}")
    objects = prs.branch.repository.objects
    return objects.git(*shown, one) == objects.git(*shown, other)


def _require_fit_to_push(
    prs: PullRequests, request: Request, group: Group, published: list[str], tip: str
) -> None:
    objects = prs.branch.repository.objects
    if not request.attended:
        changed = ({entry.path for entry in objects.differences(old, tip)} for old in published if old)
        if workflows := sorted(filter(_WORKFLOWS.match, set.intersection(*changed))):
            raise CannotDo(
                f"It changes {workflows[0]}, which a push would run with the repository's secrets.",
                f"Read that, then run `night merge --pr{' --each' if request.each else ''}`.",
            )
    if request.checks == "run":
        try:
            recheck(prs.current, prs.branch, group.contents, tip, prs.log, request.watch)
        except Unchecked as error:
            alone = "If it relies on other work, merge that first. " if request.each else ""
            command = f"night merge --pr{' --each' if request.each else ''} --no-check"
            raise CannotDo(error.cause, f"{alone}`{command}` goes ahead all the same.") from None
    elif request.checks == "postpone" and unproved(prs.branch, group.contents, tip):
        raise _Postponed


def _reopened(prs: PullRequests, group: Group) -> Pull | None:
    """Work that was dropped and taken back goes to its old pull request, if somebody has reopened that."""
    for pull in reversed(prs.records.pulls):
        if pull.state == "closed" and pull.url and any(map(pull.holds, group.jobs)):
            if (seen := prs.forge.find_pull(pull.head)) and seen.number == pull.number:
                prs.seen[pull.head] = seen
                return pull
            break
    return None


def _free_head(prs: PullRequests, group: Group, commit: str, promised: set[str]) -> str:
    """A branch that exists is taken only if `commit` has all of it, as when the person pushed it."""
    objects, taken = prs.branch.repository.objects, promised | {pull.head for pull in prs.records.open}
    stem = prs.branch.require_record().name
    if group.order:
        title = title_of(prs, group) if group.jobs[0].kind == "item" else group.jobs[0].title
        words = dict.fromkeys(re.findall(r"[a-z0-9]+", f"{group.order} {title}".lower()))
        stem = f"night/{'-'.join(list(words)[:8])[:60].strip('-') or group.jobs[0].uid}"

    def is_free(name: str) -> bool:
        there = prs.remote.heads.get(name)
        return name not in taken and (
            not there or (not objects.missing(there) and objects.contains(commit, there))
        )

    return next(filter(is_free, itertools.chain([stem], (f"{stem}.{n}" for n in itertools.count(2)))))
