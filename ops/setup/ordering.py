"""Writes one more order into the book."""

from collections.abc import Mapping
from typing import Any

from filelock import FileLock

from pm.book.add_order import add_order, next_id
from pm.book.draft import Draft
from pm.book.reader import read_book
from pm.book.schema import Lane, Order
from pm.files import write_whole
from pm.logbook import Logbook
from pm.workspace import Workspace


def place_order(workspace: Workspace, title: str, lane: Lane, fields: Mapping[str, Any]) -> Order:
    with FileLock(workspace.private / "book.lock"):
        book = read_book(workspace)
        # An id that has left the book stays taken: to the runner it could still be finished work.
        worked = [key for (key,) in Logbook(workspace).query("SELECT DISTINCT key FROM jobs")]
        loops = [loop.order.key for loop in book.loops]
        key = next_id([order.key for order in book.orders], [*loops, *worked])
        draft, order = add_order(
            Draft.read(workspace.orders, workspace.root), book.charter, key, title, lane, fields
        )
        write_whole(workspace.orders, draft.text)
    return order
