import pytest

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
        return read_book(workspace)

    read.root = workspace.root
    return read
