"""Telling the person, and the monitor that they named.

Nothing here raises or waits for long: a failure is a warning. URLs hold secrets, so a warning names
only a URL's scheme and never repeats what a library said about it.
"""

import contextlib
import logging
import sys
import threading
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from ops import served
from ops.machine import process
from pm import clock
from pm.book.schema import Charter
from pm.files import write_whole
from pm.text import one_line, printable
from pm.workspace import Workspace

DESKTOP_SCRIPT = Path(__file__).with_name("desktop.sh")
PATIENCE = 20.0  # seconds, for all targets together
_MAX_BODY = 2000
_PING_PATHS = {"start": "/start", "success": "", "fail": "/fail"}


def notify(workspace: Workspace, charter: Charter, title: str, body: str, page: str = "/") -> None:
    """Send one message to each of the charter's targets. `.night/logs/notify.log` says how the last went."""
    if not charter.notify or "off" in charter.notify:
        return
    link = served.link(workspace, charter, page)
    title, body = one_line(title), "\n".join(filter(None, [printable(body)[:_MAX_BODY], link]))
    failed = _deliver(
        {
            f"notify target {number} ({_kind(target)})": partial(_send, target, title, body)
            for number, target in enumerate(charter.notify, 1)
        }
    )
    outcome = f"not delivered to {', '.join(failed)}" if failed else "sent"
    with contextlib.suppress(OSError):
        write_whole(workspace.private / "logs/notify.log", f"{clock.now():%F %T} {title}: {outcome}\n")


def ping(charter: Charter, event: Literal["start", "success", "fail"]) -> None:
    """Tell `ping_url`, in the manner of healthchecks."""
    if charter.ping_url:
        _deliver({"ping_url": partial(_get, charter.ping_url, _PING_PATHS[event])})


def _deliver(senders: Mapping[str, Callable[[], bool]]) -> list[str]:
    """Run the senders side by side, and return the names of those that failed or took too long."""
    delivered = set()

    def attempt(name: str) -> None:
        with contextlib.suppress(Exception):
            if senders[name]():
                delivered.add(name)

    threads = [threading.Thread(target=attempt, args=[name], daemon=True) for name in senders]
    deadline = time.monotonic() + PATIENCE
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
    failed = [name for name in senders if name not in delivered]
    for name in failed:
        with contextlib.suppress(OSError):  # the terminal may be gone
            print(f"night: {name} could not be reached. Check it in the charter.", file=sys.stderr)
    return failed


def _kind(target: str) -> str:
    scheme, is_url, _ = target.partition("://")
    return scheme if is_url or target == "desktop" else "not a URL"


def _send(target: str, title: str, body: str) -> bool:
    if target == "desktop":
        return process.run(["/bin/sh", DESKTOP_SCRIPT, title, body], timeout=PATIENCE).returncode == 0
    import apprise

    for library in ("apprise", "urllib3"):
        logging.getLogger(library).setLevel(logging.CRITICAL + 1)
    service = apprise.Apprise()
    return bool(
        service.add(target) and service.notify(body or title, title, body_format=apprise.NotifyFormat.TEXT)
    )


def _get(url: str, path: str) -> bool:
    from urllib.request import urlopen

    parts = urlsplit(url)
    if parts.scheme not in ("http", "https"):
        return False
    with urlopen(parts._replace(path=parts.path.rstrip("/") + path).geturl(), timeout=PATIENCE):
        return True
