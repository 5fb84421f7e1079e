"""An item's remedy as a patch to the book as it is now, for a decision to carry."""

from msgspec.structs import replace

from pm import prompts
from pm.book.add_order import USUAL, add_order, next_order_id, wanted
from pm.book.draft import Draft
from pm.book.schema import Book
from pm.book.set_dial import with_charter_dial, with_loop_dial
from pm.decisions.patch import patch_for
from pm.errors import CannotDo
from pm.inbox.items import Item
from pm.logbook import Logbook
from pm.workspace import Workspace

_TITLE = "Act on the inbox's item {}"


def patch_of(workspace: Workspace, book: Book, logbook: Logbook, item: Item) -> str:
    if item.is_work:
        return _an_order(workspace, book, logbook, item)
    if not item.edits:
        raise CannotDo(f"No change to the book mends {item.id}.", item.remedy)
    before = after = Draft.read(workspace.charter, workspace.root)
    for edit in (edit for edit in item.edits if not edit.loop):
        after = with_charter_dial(after, workspace.root, edit.dial, edit.value)
    changes = [(before, after)]
    if of_loops := [edit for edit in item.edits if edit.loop]:
        before = after = Draft.read(workspace.loops, workspace.root)
        for edit in of_loops:
            after = with_loop_dial(after, book.charter, edit.loop, edit.dial, edit.value)
        changes.append((before, after))
    if not (patches := [patch_for(before, after) for before, after in changes if after != before]):
        raise CannotDo("The book already says this.", f"night inbox close {item.id}")
    return "\n".join(patches)


def _an_order(workspace: Workspace, book: Book, logbook: Logbook, item: Item) -> str:
    """Its title and fields are ours. What the item quotes stands under them, in a code block."""
    before, title = Draft.read(workspace.orders, workspace.root), _TITLE.format(item.id)
    if written := next((each for each in book.orders if (each.title, each.state) == (title, "open")), None):
        raise CannotDo(f"{written.key} is the order for {item.id}.", f"night inbox close {item.id}")
    required = {spec.name for spec in wanted(before, book.charter)}
    fields = {name: text for name, text in USUAL.items() if name in required}
    fields |= {"definition_of_done": item.remedy, "repo": item.cause.repo}
    fields |= {"check": item.check} if item.check else {}
    visible = "".join(each for each in item.evidence[:3000] if each.isprintable() or each == "\n")
    notes = prompts.render("inbox_item", item=replace(item, evidence=visible)).strip()
    key = next_order_id(book, logbook.keys_used())
    return patch_for(before, add_order(before, book.charter, key, title, "night", fields, notes)[0])
