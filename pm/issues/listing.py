"""`.night/issues.json`: what each repository's tracker last said. With it, reading the book needs no network.

The file may be deleted, and a damaged one counts as absent: it is fetched again.
"""

from datetime import datetime

import msgspec
from msgspec import Struct

from pm.files import write_whole
from pm.forge import Change, Issue
from pm.workspace import Workspace


class Seen(Struct, frozen=True, kw_only=True):
    """An issue that has the label, or had it when it was closed."""

    issue: Issue  # with the last text that counted, which may be none
    labelling: Change | None = None
    refusal: str = ""  # why its label does not count
    by_stranger: bool = True
    discussion: tuple[str, ...] = ()  # the maintainers' comments
    blockers: tuple[str, ...] = ()  # the refs of those that are not known to be closed
    closed: datetime | None = None  # when it was first seen so


class Listing(Struct, frozen=True, kw_only=True):
    label: str = ""
    issues: tuple[Seen, ...] = ()
    closed: tuple[str, ...] = ()  # among the refs that the book's own orders name
    asked: tuple[str, ...] = ()  # the marks of the questions that have been posted
    trouble: str = ""  # the latest attempt failed for this, and the rest is from an earlier one


def load(workspace: Workspace) -> dict[str, Listing]:
    """By the repository's name."""
    try:
        return msgspec.json.decode(workspace.issues.read_bytes(), type=dict[str, Listing])
    except (OSError, msgspec.DecodeError, UnicodeDecodeError):
        return {}


def save(workspace: Workspace, listings: dict[str, Listing]) -> None:
    if listings != load(workspace):  # the poller looks again whenever the file changes
        write_whole(workspace.issues, msgspec.json.encode(listings))
