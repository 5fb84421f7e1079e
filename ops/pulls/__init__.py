"""Pull requests, for a night, the poller and `night merge` alike. All of it needs the lock.

following   what has been merged or closed
reviews     what asks for a revision
preparing   what each is to hold (`commits`), checked
sending     the push, the description and the comments
"""

import contextlib
from collections.abc import Iterator
from typing import Literal

from ops.job.recheck import Tell
from ops.machine.process import Watch
from ops.pulls.context import PullRequests
from ops.pulls.following import follow
from ops.pulls.preparing import Plan, Request, prepare
from ops.pulls.reviews import hear
from ops.pulls.sending import close_the_empty, send
from ops.recovery.current import Current
from pm.book.schema import Charter
from pm.errors import NightError, print_if_bug
from pm.pulls.grouping import Group
from pm.text import one_line


def are_asked_for(charter: Charter) -> bool:
    return any(repo.pull_requests != "off" for repo in charter.repos)


def catch_up(current: Current, tell: Tell) -> None:
    """Before a merge, so that nothing is merged twice. It asks only about pull requests that are open."""
    for branch in current.branches:
        if branch.pending() and not current.trouble(branch.repo.name):
            try:
                follow(PullRequests(current, branch, tell))
            except NightError as error:
                tell(f"A merged pull request of {branch.repo.name} may go unnoticed. {error}")


def take_news(current: Current, tell: Tell, log: Tell) -> None:
    """Before a night's work: merges, closings, reviews and failed CI."""
    for prs in _asked_for(current, tell, log):
        with _noting_trouble(prs):
            follow(prs)
            hear(prs)


def keep_up(
    current: Current, tell: Tell, log: Tell, checks: Literal["run", "postpone"], watch: Watch | None = None
) -> None:
    """Offer all pending work, bring each pull request up to date, and take the news."""
    for prs in _asked_for(current, tell, log):
        with _noting_trouble(prs):
            follow(prs)
            plan = prepare(prs, Request(each=prs.repo.pull_requests == "each", checks=checks, watch=watch))
            if watch and watch():
                return
            send(prs, plan)
            close_the_empty(prs, plan)
            note_held(prs, plan)
            hear(prs)


def held_back(group: Group, error: NightError) -> str:
    fate = f"not pushed to {group.pull.url}" if group.pull and group.pull.url else "not offered"
    return f"{group.name} is {fate}. {error}"


def note_held(prs: PullRequests, plan: Plan) -> None:
    """For the report. What was not looked at again keeps its reason."""
    records, pending = prs.records, {job.place.id for job in prs.branch.pending()}
    settled = {job.place.id for each in plan.ready for job in each.group.jobs}
    records.held = {place: why for place, why in records.held.items() if place in pending - settled}
    records.held |= {g.jobs[-1].place.id: held_back(g, error) for g, error in plan.held.items() if g.jobs}
    records.awaits_checks = bool(plan.postponed)
    prs.save()


def _asked_for(current: Current, tell: Tell, log: Tell) -> list[PullRequests]:
    """Unattended, nothing is pushed or asked unless the charter says so."""
    return [
        PullRequests(current, branch, tell, log)
        for branch in current.branches
        if branch.repo.pull_requests != "off" and branch.record and not current.trouble(branch.repo.name)
    ]


@contextlib.contextmanager
def _noting_trouble(prs: PullRequests) -> Iterator[None]:
    """A forge's trouble holds up no order, and no other repository."""
    try:
        yield
        prs.records.trouble = ""
    except Exception as error:
        print_if_bug(error)
        prs.records.trouble = one_line(str(error), 1000)
    prs.save()
