"""`python -I -m ops.capture.alarm WORKSPACE TITLE BODY`: how the watchdog reaches the charter's targets."""

import sys
from pathlib import Path

from ops.notify import notify, ping
from pm.book.charter import read_charter
from pm.workspace import Workspace

if __name__ == "__main__":
    root, title, body = sys.argv[1:]
    workspace = Workspace(Path(root))
    charter, _ = read_charter(workspace)
    notify(workspace, charter, title, body)
    ping(charter, "fail")
