"""A blocked job asks on its issue, and a maintainer's reply is the answer."""

from collections.abc import Iterator

from health.pull_request import question
from ops.forge.connect import connect
from ops.forge.protocol import Forge, comment_once
from ops.issues.reading import number_of
from pm.book.reader import read_book
from pm.book.schema import Repo
from pm.decisions.asked import LONGEST_ANSWER, record_of
from pm.decisions.edit import editing
from pm.decisions.page import Decision, open_decisions
from pm.issues.listing import Listing
from pm.issues.trust import reply_to
from pm.job import Job
from pm.logbook import Logbook
from pm.workspace import Workspace


def exchange(workspace: Workspace, repo: Repo, listing: Listing, *, post: bool) -> tuple[str, ...]:
    """Returns the marks of the open questions that have been posted. One that is deleted stays so."""
    if not (waiting := list(_waiting(workspace, repo))):
        return ()
    forge, asked = connect(repo, workspace), []
    for decision, job, number in waiting:
        mark = f"question-{job.uid}"
        if post and mark not in listing.asked:
            comment_once(forge, number, mark, question(job))
        if post or mark in listing.asked:
            asked.append(mark)
        take_reply(workspace, decision, forge, number, mark)
    return tuple(asked)


def take_reply(workspace: Workspace, decision: Decision, forge: Forge, number: int, mark: str) -> bool:
    """Whether maintainers have replied to the post with this mark, and that is now the answer."""
    if reply := reply_to(mark, forge.me(), forge.comments(number), forge.may_write):
        with editing(workspace) as editor:
            if editor.find(decision.id).decision.status == "open":  # else the person was quicker
                editor.put(decision.id, "answer", reply[:LONGEST_ANSWER])
                return True
    return False


def _waiting(workspace: Workspace, repo: Repo) -> Iterator[tuple[Decision, Job, int]]:
    """Each open question of a blocked job whose order still stands, with the number of its issue."""
    book, logbook = read_book(workspace), Logbook(workspace)
    orders = (*book.orders, *(each.order for each in book.issues))
    standing = {o.key for o in orders if o.repo == repo.name and o.state == "open"} - book.held.keys()
    for decision in open_decisions(workspace):
        asked = record_of(logbook, decision)
        job = logbook.last_started(asked.key) if asked.kind == "blocked" and not asked.stale else None
        still_blocked = job and job.outcome == "blocked" and not job.landing and job.parent in standing
        if job and still_blocked and job.uid == asked.source and (number := number_of(repo, job.issue)):
            yield decision, job, number
