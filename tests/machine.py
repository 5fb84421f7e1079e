"""What a test machine lacks, or must not have touched: a time zone, a desktop, a battery, a scheduler."""

import contextlib
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from pm.workspace import Workspace

BERLIN = "CET-1CEST,M3.5.0,M10.5.0/3"


@contextlib.contextmanager
def time_zone(rule):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", rule)
        time.tzset()
        yield
    time.tzset()


class Tools:
    """Stand-ins for the system's programs, first on PATH. Each keeps the arguments of its calls."""

    def __init__(self, folder, monkeypatch):
        self.folder = Path(folder)
        self.folder.mkdir(exist_ok=True)
        monkeypatch.setenv("PATH", f"{self.folder}{os.pathsep}{os.environ['PATH']}")

    def add(self, name, script=""):
        file = self.folder / name
        file.write_text(f"#!/bin/sh\nprintf '%s\\037' \"$@\" '\036' >>\"$0.calls\"\n{script}\n")
        file.chmod(0o755)
        return file

    def calls(self, name):
        file = self.folder / f"{name}.calls"
        calls = file.read_text().split("\036\037")[:-1] if file.exists() else []
        return [call.split("\037")[:-1] for call in calls]

    def power(self, source="AC Power", percent=100, lid="open"):
        """Through macOS's programs, which are asked first wherever they exist."""
        battery = f" -InternalBattery-0 (id=1)\t{percent}%; discharging; 3:20 remaining present: true"
        self.add("pmset", f"echo \"Now drawing from '{source}'\n{battery}\"")
        self.add("ioreg", f"echo '\"AppleClamshellState\" = {'No' if lid == 'open' else 'Yes'}'")
        self.add("caffeinate")


def bare_workspace(root, dials=""):
    """A workspace with nothing but a charter, saved long ago."""
    workspace = Workspace(Path(root).resolve())
    workspace.charter.parent.mkdir(parents=True, exist_ok=True)
    workspace.charter.write_text(f"---\n{dials}\n---\n")
    os.utime(workspace.charter, (1, 1))
    return workspace


@contextlib.contextmanager
def inbox(status=200):
    """A loopback server, as its address and the list of (path, body) that it was sent."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append((self.path, self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()))
            self.send_response(status)
            self.end_headers()

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}", received
        finally:
            server.shutdown()
