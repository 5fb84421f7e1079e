import itertools
import os
import subprocess

import pytest
from msgspec.structs import replace

from ops.agents import AGENTS
from ops.agents.protocol import Request
from ops.rehearsal.model import PASSED
from ops.sandbox.site import open_site
from pm.book.schema import Account, Charter, Repo
from pm.workspace import Workspace
from tests.agent import install
from tests.models import ScriptedModel

PROMPT = "Mend the lamp."


class Rig:
    """One agent (its real CLI, if the test is `slow`), a scripted model, and a fenced copy to work in."""

    def __init__(self, name, model, site, folder, monkeypatch):
        self.name, self.agent, self.model, self.site, self.folder = name, AGENTS[name], model, site, folder
        self.copy = site.policy.copy
        self._monkeypatch = monkeypatch
        self._numbers = itertools.count(1)
        self.log_in("plan")

    def log_in(self, billing):
        for name in ("ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN", "CODEX_API_KEY"):
            self._monkeypatch.delenv(name, raising=False)
        for name, value in self.model.environment(self.folder / billing, billing).items():
            self._monkeypatch.setenv(name, value)
        self.charter = Charter(billing=billing, pass_env=(*PASSED, "HTTPS_PROXY"))

    def dial(self, **dials):
        self.charter = replace(self.charter, **dials)

    def script(self, *turns):
        self.model.script(PROMPT, *turns)

    def request(self, **fields):
        self.records = self.folder / "workspace/.night" / str(next(self._numbers))
        usual = {
            "prompt": PROMPT,
            "charter": self.charter,
            "account": Account(id="default", agent=self.name),
            "records": self.records,
            "budget_usd": 5,
            "seconds": 120,
            "site": self.site,
        }
        return Request(**usual | fields)

    def run(self, watch=lambda progress: None, **fields):
        return self.agent.run(self.request(**fields), watch)

    def last_request(self):
        return str(self.model.requests[-1].body)


@pytest.fixture
def rig(request, agent, tmp_path, monkeypatch):
    if not request.node.get_closest_marker("slow"):
        install(monkeypatch)
    workspace = Workspace(tmp_path / "workspace")
    job = workspace.copies / "job é"
    subprocess.run(["git", "init", "-q", job / "copy"], check=True)
    workspace.root.mkdir()
    repo = Repo(name="app", path=tmp_path / "checkout", env={"LAMP": "brass"})
    for name in [name for name in os.environ if name.upper().endswith("_PROXY")]:
        monkeypatch.delenv(name)
    with ScriptedModel() as model, open_site(workspace, Charter(), repo, job) as site:
        monkeypatch.setenv("HTTPS_PROXY", model.url)  # which refuses, so nothing leaves the machine
        yield Rig(agent, model, site, tmp_path, monkeypatch)
