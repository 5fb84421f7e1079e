"""A blocked job asks on its issue, and a maintainer's reply is the answer."""

import re
from collections.abc import Iterator
from itertools import dropwhile

from fence.credentials import masked
from health.pull_request import inert
from ops.forge.connect import connect
from ops.forge.protocol import Forge, comment_once
from ops.issues.reading import number_of
from pm.book.reader import read_book
from pm.book.schema import Repo
from pm.decisions.asked import LONGEST_ANSWER, record_of
from pm.decisions.edit import editing
from pm.decisions.page import Decision, read_page
from pm.issues.listing import Listing
from pm.issues.trust import maintainers_words
from pm.job import Job
from pm.logbook import Logbook
from pm.workspace import Workspace

_MOST_LINES = 30


def exchange(workspace: Workspace, repo: Repo, listing: Listing, *, post: bool) -> tuple[str, ...]:
    """Returns the marks of the open questions that have been posted. One that is deleted stays so."""
    if not (waiting := list(_waiting(workspace, repo))):
        return ()
    forge, asked = connect(repo, workspace), []
    for decision, job, number in waiting:
        mark = f"question-{job.uid}"
        if post and mark not in listing.asked:
            comment_once(forge, number, mark, _question(job))
        if post or mark in listing.asked:
            asked.append(mark)
        if reply := _reply(forge, number, mark):
            with editing(workspace) as editor:
                if editor.find(decision.id).decision.status == "open":  # else the person was quicker
                    editor.put(decision.id, "answer", reply)
    return tuple(asked)


def _waiting(workspace: Workspace, repo: Repo) -> Iterator[tuple[Decision, Job, int]]:
    """Each open question of a blocked job whose order still stands, with the number of its issue."""
    book, logbook = read_book(workspace), Logbook(workspace)
    orders = (*book.orders, *(each.order for each in book.issues))
    standing = {o.key for o in orders if o.repo == repo.name and o.state == "open"} - book.held.keys()
    for decision in (each for each in read_page(workspace).decisions if each.status == "open"):
        asked = record_of(logbook, decision)
        job = logbook.last_started(asked.key) if asked.kind == "blocked" and not asked.stale else None
        still_blocked = job and job.outcome == "blocked" and not job.landing and job.parent in standing
        if job and still_blocked and job.uid == asked.source and (number := number_of(repo, job.issue)):
            yield decision, job, number


def _question(job: Job) -> str:
    """With what the agent wrote above it, which may hold the options."""
    closing = job.closing
    said = f"{closing.text}\n\n{closing.need if closing.asks else ''}" if closing else job.message
    plain = re.sub(r"\n{3,}", "\n\n", re.sub(r"NIGHT-BLOCKED:? *", "", masked(said)))
    lines = plain.strip().split("\n")[-_MOST_LINES:]
    quoted = "\n".join(f"> {inert(line)}".rstrip() for line in lines)
    return (
        f"The coding agent that works on this issue is blocked. It says:\n\n{quoted}\n\n"
        "The next comment by somebody with write access is taken as the answer, and the work goes on."
    )


def _reply(forge: Forge, number: int, mark: str) -> str:
    since = dropwhile(lambda each: each.mark != mark or each.author != forge.me(), forge.comments(number))
    return "\n\n".join(maintainers_words(list(since), forge.may_write))[:LONGEST_ANSWER]
