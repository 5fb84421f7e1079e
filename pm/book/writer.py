"""The one way to change the book, so that two commands never overwrite each other's edits."""

import contextlib
from collections.abc import Callable, Iterator

from filelock import FileLock

from pm.book.draft import Draft
from pm.files import write_whole
from pm.workspace import Workspace


@contextlib.contextmanager
def writing(workspace: Workspace) -> Iterator[Callable[[Draft], None]]:
    """Hold the book's lock, and give a function that saves a file. Read that file inside the block."""
    with FileLock(workspace.private / "book.lock"):
        yield lambda draft: write_whole(workspace.root / draft.name, draft.text)
