"""Reads the whole book. Bad content never raises: it is a Problem, and a `fault` on what it stops."""

from pm.book.charter import read_charter
from pm.book.loops import parse_loops
from pm.book.orders import parse_orders
from pm.book.schema import Book
from pm.book.source import Source, first_error
from pm.workspace import Workspace


def read_book(workspace: Workspace) -> Book:
    charter, problems = read_charter(workspace)
    orders_file = Source.read(workspace.orders, workspace.root)
    loops_file = Source.read(workspace.loops, workspace.root)
    orders, loops_off = parse_orders(orders_file, charter, workspace.orders)
    loops = parse_loops(loops_file, charter, workspace.loops, orders)
    for file in (orders_file, loops_file):
        file.problems.sort(key=lambda problem: problem.line)
    book = Book(
        charter=charter,
        orders=tuple(orders),
        loops=tuple(loops),
        loops_off=loops_off,
        problems=(*problems, *orders_file.problems, *loops_file.problems),
        unreadable=bool(first_error(problems)),
    )
    if not workspace.issues.exists():
        return book
    from pm.issues import listing
    from pm.issues.orders import with_issues

    return with_issues(book, listing.load(workspace))
