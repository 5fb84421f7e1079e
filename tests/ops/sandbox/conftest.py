"""A person's home with a workspace and a checkout, and jobs to fence in it."""

import json
import os
import socket
import subprocess
import threading
from contextlib import ExitStack
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from uuid import uuid4

import pytest
from msgspec.structs import replace

from ops.agents import AGENTS
from ops.agents.protocol import Request
from ops.rehearsal.model import PASSED, ScriptedModel, Turn
from ops.sandbox.command import run_fenced
from ops.sandbox.site import open_site
from pm.book.schema import Account, Charter, Repo
from pm.workspace import Workspace


@dataclass
class Desk:
    home: Path
    workspace: Workspace
    repo: Repo
    charter: Charter

    def write(self, path, text="secret"):
        file = self.home / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        if text.startswith("#!"):
            file.chmod(0o755)
        return file

    def dials(self, **dials):
        self.charter = replace(self.charter, **dials)

    def repo_dials(self, **dials):
        self.repo = replace(self.repo, **dials)

    def copy(self, job="job"):
        copy = self.workspace.copies / job / "copy"
        if not copy.exists():
            subprocess.run(["git", "init", "-q", copy], check=True)
        return copy

    def site(self, job="job", **options):
        return open_site(self.workspace, self.charter, self.repo, self.copy(job).parent, **options)

    def run(self, site, command, **options):
        """The exit code and the output of a command in the runner's sandbox."""
        output = self.workspace.private / "output"
        ended = run_fenced(site, command, seconds=120, output=output, **options)
        return ended.exit_code, output.read_text()

    def once(self, command, **options):
        with self.site(**options) as site:
            return self.run(site, command)

    def agent(self, site, *turns):
        """What the real CLI's tools answered, as the model heard it."""
        with ScriptedModel() as model, pytest.MonkeyPatch.context() as patch:
            for name, value in model.environment(self.home / ".claude").items():
                patch.setenv(name, value)
            model.script("Work", *turns, Turn("Done."))
            request = Request(
                prompt="Work",
                charter=replace(self.charter, billing="api", pass_env=(*PASSED, *self.charter.pass_env)),
                account=Account(id="default"),
                records=self.workspace.private / uuid4().hex,
                budget_usd=1,
                seconds=180,
                site=site,
            )
            result = AGENTS["claude"].run(request, lambda progress: None)
        assert result.ending == "completed", result.detail
        messages = model.requests[-1].body["messages"]
        blocks = [block for m in messages if isinstance(m["content"], list) for block in m["content"]]
        return "\n".join(json.dumps(block["content"]) for block in blocks if block["type"] == "tool_result")


@pytest.fixture
def desk(home):
    home = home.resolve()
    repo = Repo(name="app", path=home / "code/my app [é]*")
    desk = Desk(home, Workspace(home / "night"), repo, Charter())
    desk.write("night/pm/CHARTER.md")
    desk.write(repo.path / ".env")
    return desk


@pytest.fixture
def web(monkeypatch):
    """A server on the machine's loopback. `web.asked` has each request's first line and headers."""
    for name in [name for name in os.environ if name.upper().endswith("_PROXY")]:
        monkeypatch.delenv(name)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append((self.requestline, dict(self.headers)))
            self.send_response(502 if self.command == "CONNECT" else 200)
            page = server.pages.get(self.path, b"hello from outside")
            self.send_header("Content-Type", "text/html")
            self.send_header("Content-Length", str(len(page)))
            self.end_headers()
            self.wfile.write(page)

        do_CONNECT = do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.pages = [], {}
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def unix_listener():
    with ExitStack() as stack:
        yield lambda path: stack.enter_context(socket.create_server(str(path), family=socket.AF_UNIX))
