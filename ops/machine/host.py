"""The `host` dial, which keeps a book that is synced to two machines from running on both."""

import os
import shutil

from ops.machine import process
from pm.book.schema import Charter


def refusal(charter: Charter) -> str | None:
    """Why this machine may not run the book, if it may not. Case and domain do not count."""
    if not charter.host:
        return None
    names = [os.uname().nodename]
    if shutil.which("scutil"):  # a Mac's host name changes with the network; this one does not
        names.append(process.run(["scutil", "--get", "LocalHostName"], timeout=10).stdout.decode().strip())
    if _short(charter.host) in map(_short, names):
        return None
    return f"the charter's host is {charter.host}, and this machine is {names[0]}"


def _short(name: str) -> str:
    return name.partition(".")[0].casefold()
