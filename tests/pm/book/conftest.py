import pytest
from msgspec.structs import replace

from pm.book.reader import read_book
from pm.workspace import Workspace


@pytest.fixture
def read(tmp_path):
    """Write the book's files, as text or as bytes, and read them."""
    workspace = Workspace(tmp_path.resolve() / "night")
    workspace.charter.parent.mkdir(parents=True)

    def read(charter="", orders="", loops=""):
        for path, content in (
            (workspace.charter, charter),
            (workspace.orders, orders),
            (workspace.loops, loops),
        ):
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        book = read_book(workspace)
        # Most of these charters list no repository, and are here for something else.
        return replace(book, problems=tuple(p for p in book.problems if "no repository" not in p.message))

    read.root = workspace.root
    return read
