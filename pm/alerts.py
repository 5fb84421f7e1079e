"""Alerts: one file per cause under `.night/alerts/`, and `ALERT.md` put together from them.

Whoever raises a cause clears it. `ops/capture/watchdog.sh` keeps the same files in plain sh, so the
format stays this simple: the file's name is the cause and its content is the text.
"""

import contextlib
from pathlib import Path
from urllib.parse import quote, unquote

from pm.files import write_whole
from pm.text import printable
from pm.workspace import Workspace


def raise_alert(workspace: Workspace, cause: str, text: str) -> bool:
    """Raise `cause`, or bring its text up to date. True if it was not raised already."""
    file = _file(workspace, cause)
    is_new = not file.exists()
    write_whole(file, printable(text).strip() + "\n")
    _publish(workspace)
    return is_new


def clear_alert(workspace: Workspace, cause: str) -> None:
    _file(workspace, cause).unlink(missing_ok=True)
    _publish(workspace)


def alerts(workspace: Workspace) -> dict[str, str]:
    """The text of each cause that stands."""
    found = {}
    for file in sorted((workspace.private / "alerts").glob("[!.]*")):
        with contextlib.suppress(FileNotFoundError):  # cleared since the listing
            found[unquote(file.name)] = file.read_text(encoding="utf-8-sig", errors="replace").strip()
    return found


def _file(workspace: Workspace, cause: str) -> Path:
    return workspace.private / "alerts" / quote(cause, safe="")


def _publish(workspace: Workspace) -> None:
    """Write until the page matches the causes. Every writer looks again afterwards, so none needs a lock."""
    page = workspace.root / "ALERT.md"
    written = None
    while (standing := alerts(workspace)) != written:
        if standing:
            sections = (f"\n## {cause}\n\n{text}\n" for cause, text in standing.items())
            write_whole(page, "# Alert\n" + "".join(sections))
        else:
            page.unlink(missing_ok=True)
        written = standing
