"""Writes one more order into the book."""

from collections.abc import Mapping
from typing import Any

from pm.book.add_order import add_order, next_order_id, wanted
from pm.book.dials import Spec
from pm.book.draft import Draft, writing
from pm.book.reader import read_book
from pm.book.schema import Charter, Lane, Order
from pm.logbook import Logbook
from pm.workspace import Workspace


def missing_fields(workspace: Workspace, charter: Charter, fields: Mapping[str, Any]) -> list[Spec]:
    required = wanted(Draft.read(workspace.orders, workspace.root), charter)
    return [spec for spec in required if spec.name not in fields]


def place_order(
    workspace: Workspace, title: str, lane: Lane, fields: Mapping[str, Any], notes: str = ""
) -> Order:
    with writing(workspace) as write:
        book = read_book(workspace)
        key = next_order_id(book, Logbook(workspace).keys_used())
        draft, order = add_order(
            Draft.read(workspace.orders, workspace.root), book.charter, key, title, lane, fields, notes
        )
        write(draft)
    return order
