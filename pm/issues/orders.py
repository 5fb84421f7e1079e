"""The book with the orders that its repositories' labelled issues stand for."""

from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from graph.ids import slug
from pm.book.add_order import USUAL
from pm.book.schema import Book, Charter, IssueOrder, Order, Problem, Repo
from pm.book.source import Source, first_error
from pm.issues.fields import fields_in
from pm.issues.listing import Listing, Seen
from pm.issues.text import harmless_title, visible
from pm.text import one_line


def key_of(repo: str, ref: str) -> str:
    """`app-12`, or Linear's own `ENG-12`."""
    return f"{slug(repo)}-{ref[1:]}" if ref.startswith("#") else ref


def as_quoted(ref: str) -> str:
    """The definition of done of an order whose issue stands below it."""
    return f"What issue {ref}, quoted below, asks for is done."


def with_issues(book: Book, listings: Mapping[str, Listing]) -> Book:
    """An issue that an order of the book names is that order's, and makes no second one."""
    issues: list[IssueOrder] = []
    problems: list[Problem] = []
    held: dict[str, str] = {}
    used = {order.key.casefold() for order in (*book.orders, *(loop.order for loop in book.loops))}
    for repo in book.charter.repos:
        listing = listings.get(repo.name, Listing())
        own = [order for order in book.orders if order.repo == repo.name and order.issue]
        for order in (order for order in own if order.issue in listing.closed):
            held[order.key] = f"Its issue {order.issue} is closed. Tick the order, or reopen the issue."
        keys = {seen.issue.ref: key_of(repo.name, seen.issue.ref) for seen in listing.issues}
        keys |= {order.issue: order.key for order in sorted(own, key=lambda order: order.state == "open")}
        for seen in listing.issues if repo.issues else ():
            if any(order.issue == seen.issue.ref for order in own):
                continue
            order, found = order_of(seen, repo, book.charter)
            if order.key.casefold() in used:
                taken = f"Another order has its id, {order.key}, so it is left out. Give that one another."
                problems += [] if seen.closed else [Problem(str(order.file), 1, taken, "warning")]
                continue
            used.add(order.key.casefold())
            problems += [] if seen.closed else found
            needs = tuple(keys[ref] for ref in seen.blockers if ref in keys)
            issues.append(IssueOrder(order, needs, seen.discussion, "" if seen.closed else seen.refusal))
            if why := _why_held(seen, listing, repo, book, keys):
                held[order.key] = why
    return replace(book, issues=tuple(issues), held=held, problems=(*book.problems, *problems))


def order_of(seen: Seen, repo: Repo, charter: Charter) -> tuple[Order, list[Problem]]:
    """Its problems are all warnings: whatever is written in an issue, the book is sound."""
    issue, text = seen.issue, visible(seen.issue.body)
    source = Source(f"{repo.name}{issue.ref}" if issue.ref.startswith("#") else issue.ref)
    fields = fields_in(text, charter, source, by_stranger=seen.by_stranger)
    title = harmless_title(issue.title) if seen.by_stranger else one_line(visible(issue.title))
    order = Order(
        key=key_of(repo.name, issue.ref),
        title=title or f"Issue {issue.number}",
        file=Path(source.name),
        line=1,
        state="done" if seen.closed else "open",
        fault=first_error(source.problems),
        definition_of_done=as_quoted(issue.ref) if seen.by_stranger else text or title,
        material=f"{one_line(visible(issue.title))}\n\n{text}".strip() if seen.by_stranger else "",
        repo=repo.name,
        issue=issue.ref,
    )
    warnings = [replace(problem, severity="warning") for problem in source.problems]
    return replace(order, **USUAL | fields), warnings


def _why_held(seen: Seen, listing: Listing, repo: Repo, book: Book, keys: Mapping[str, str]) -> str:
    if listing.trouble:
        return f"It waits until its issue can be read again. {listing.trouble}"
    if listing.label != repo.issues:
        return "It waits until the issues have been listed under the new label."
    if book.unknown:
        return "It waits until pm/ORDERS.md can be read, since an order there may be for the same issue."
    if others := [ref for ref in seen.blockers if ref not in keys]:
        fix = "Close it, give it the label, or take it off what blocks this one."
        return f"It is blocked by {one_line(others[0])}, which is neither closed nor an order. {fix}"
    return seen.refusal
