"""Asking a tracker for a repository's issues. Any failure raises, so half a listing is never used."""

from collections.abc import Iterator
from datetime import timedelta

from msgspec.structs import replace

from ops.forge.connect import connect_tracker
from ops.forge.protocol import Tracker, unless
from ops.forge.rest import Rest
from pm import clock
from pm.book.schema import Book, Repo
from pm.forge import Issue
from pm.issues import trust
from pm.issues.listing import Listing, Seen
from pm.issues.text import blockers_in
from pm.workspace import Workspace

_CLOSED_KEPT = timedelta(days=30)  # for the orders of the book that need one
_MOST_COMMENTS, _LONGEST_COMMENT = 10, 4000
_MOST_BLOCKERS = 20


def read(workspace: Workspace, book: Book, repo: Repo, earlier: Listing) -> Listing:
    tracker = connect_tracker(repo, workspace)
    named = {order.issue for order in book.orders if order.repo == repo.name and order.state == "open"}
    return Listing(
        label=repo.issues,
        issues=tuple(_labelled(tracker, repo, earlier)) if repo.issues else (),
        closed=tuple(ref for ref in sorted(named) if _is_closed(tracker, repo, ref)),
        asked=earlier.asked,
    )


def number_of(repo: Repo, ref: str) -> int | None:
    """None if `ref` is not one of this repository's tracker."""
    number = ref.removeprefix(f"{repo.linear.team.upper()}-" if repo.linear else "#")
    return int(number) if number.isdecimal() else None


def with_its_context(tracker: Tracker, repo: Repo, seen: Seen) -> Seen:
    issue = seen.issue
    linked = {each.ref: each.open for each in tracker.blockers(issue.number)}
    # Without Linear, `UTF-8` after "depends on" is no issue.
    written = [ref for ref in blockers_in(issue.body) if ("#" in ref) != bool(repo.linear)]
    here = "/".join(issue.url.split("/")[-4:-2]).casefold()
    written = [ref[len(here) :] if ref.casefold().startswith(f"{here}#") else ref for ref in written]
    unlinked = [ref for ref in written if ref not in linked and ref != issue.ref][:_MOST_BLOCKERS]
    linked |= {ref: not _is_closed(tracker, repo, ref) for ref in unlinked}
    said = trust.maintainers_words(tracker.comments(issue.number), tracker.may_write)
    return replace(
        seen,
        by_stranger=not tracker.may_write(issue.author),
        discussion=tuple(text[:_LONGEST_COMMENT] for text in said[-_MOST_COMMENTS:]),
        blockers=tuple(ref for ref, is_open in linked.items() if is_open),
    )


def _labelled(tracker: Tracker, repo: Repo, earlier: Listing) -> Iterator[Seen]:
    listed = {issue.number: issue for issue in tracker.labelled(repo.issues)}
    known, now = {seen.issue.number: seen for seen in earlier.issues}, clock.now()
    for number in sorted(listed.keys() | known.keys()):
        before, issue = known.get(number), listed.get(number)
        if not issue and before and before.closed:
            yield from [before] if now - before.closed < _CLOSED_KEPT else []
            continue
        # A listing can lose an issue between two pages, so only the issue itself says that it is withdrawn.
        with unless("missing"):
            issue = issue or tracker.issue(number)
        if issue and issue.open and issue.has(repo.issues):
            yield _vetted(tracker, repo, issue, before)
        elif issue and not issue.open and before:
            yield replace(before, closed=now)


def _vetted(tracker: Tracker, repo: Repo, issue: Issue, before: Seen | None) -> Seen:
    labelling = tracker.labelling(issue.number, repo.issues)
    refusal = trust.label_refusal(labelling, tracker.may_write)
    if labelling and not refusal and not trust.is_as_vetted(issue, labelling, before):
        refusal = trust.edit_refusal(issue, labelling, tracker.edits(issue.number), tracker.may_write)
    if refusal:
        counted = before or Seen(issue=replace(issue, title="", body=""))
        return replace(counted, labelling=labelling, refusal=refusal, blockers=(), closed=None)
    return with_its_context(tracker, repo, Seen(issue=issue, labelling=labelling))


def _is_closed(tracker: Tracker, repo: Repo, ref: str) -> bool:
    """False too if there is no such issue."""
    if number := number_of(repo, ref):
        with unless("missing"):
            return not tracker.issue(number).open
        with unless("missing"):
            return isinstance(tracker, Rest) and tracker.pull(number).state != "open"
    return False
