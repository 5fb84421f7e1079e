"""Which pending jobs share a pull request, and which pull request stands on which."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from pm.choosing import keys
from pm.job import Job
from pm.pulls.records import Pull


@dataclass(eq=False)
class Group:
    """The work of one pull request. Jobs are oldest first."""

    pull: Pull | None  # None if it has none yet
    order: str  # empty for the one that takes all work
    jobs: list[Job] = field(default_factory=list)
    on: "Group | None" = None  # it is stacked on this one
    carried: list[Job] = field(default_factory=list)  # others' jobs that it needs, and cannot be stacked on
    lacks: list[Job] = field(default_factory=list)  # what it needs, and no pull request has

    @property
    def name(self) -> str:
        return self.order or ", ".join(keys(self.jobs)) or "Your own work"

    @property
    def contents(self) -> list[Job]:
        """All that its branch has and the base lacks."""
        return [*(self.on.contents if self.on else []), *self.carried, *self.jobs]


def groups_of(
    pending: Sequence[Job], pulls: Sequence[Pull], chosen: Collection[Job], *, each: bool
) -> list[Group]:
    """A job stays in the open pull request that has it. The `chosen` others join one, or get one."""
    groups = [
        Group(pull, "" if pull.whole else pull.orders[0], [job for job in pending if pull.holds(job)])
        for pull in pulls
    ]
    groups = [group for group in groups if group.jobs or (group.pull and group.pull.by_hand)]
    for job in (job for job in pending if job in chosen and not any(pull.holds(job) for pull in pulls)):
        own = (g for g in groups if job.parent in (g.pull.orders if g.pull else [g.order]))
        whole = (group for group in groups if not each and not group.order)
        if not (home := next(own, None) or next(whole, None)):
            groups.append(home := Group(None, job.parent if each else ""))
        home.jobs = [other for other in pending if other is job or other in home.jobs]
    return groups


def stacked(
    groups: Sequence[Group], brought_with: Callable[[Job], list[Job]], *, can_stack: bool
) -> list[Group]:
    """`groups` with what each stands on, and each after that. A fork's branch cannot be a base."""
    home = {job.id: group for group in groups for job in group.jobs}
    needs = {group: _needs(group, brought_with) for group in groups}
    done: list[Group] = []
    while left := [group for group in groups if group not in done]:
        ready = (g for g in left if all(home[job.id] in done for job in needs[g] if job.id in home))
        group = next(ready, left[0])  # two plans may each need an item of the other
        group.lacks = [job for job in needs[group] if job.id not in home]
        if needed := [job for job in needs[group] if job.id in home]:
            fitting = (other for other in done if can_stack and _can_stand_on(other, group, needed))
            group.on = next(fitting, None)
            group.carried = [] if group.on else needed
        done.append(group)
    return done


def concerning(groups: Sequence[Group], chosen: Collection[Job]) -> list[Group]:
    """Of `stacked` groups, those with a chosen job, with what is stacked under and on them."""
    found = {group for group in groups if any(job in chosen for job in group.jobs)}
    for group in reversed(groups):
        if group in found and group.on:
            found.add(group.on)
    for group in groups:
        if group.pull and group.on in found:
            found.add(group)
    return [group for group in groups if group in found]


def _needs(group: Group, brought_with: Callable[[Job], list[Job]]) -> list[Job]:
    own = {job.id for job in group.jobs}
    found = {
        other.id: other
        for job in group.jobs
        for other in brought_with(job)
        if other.id not in own and other.repo == job.repo and not other.is_note
    }
    return sorted(found.values(), key=lambda job: job.place.id)


def _can_stand_on(other: Group, group: Group, needed: list[Job]) -> bool:
    under = {job.id for job in other.contents}
    return under >= {job.id for job in needed} and under.isdisjoint(job.id for job in group.jobs)
