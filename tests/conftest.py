"""Every test gets a home of its own and an environment with nothing of the machine's logins in it."""

import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

# What package managers need in order to work behind a proxy or a private certificate.
_KEPT = (
    "SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS PIP_CERT "
    "HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy PYTEST_CURRENT_TEST"
)
_TOOLS = Path(__file__).parent.parent / ".tools/bin"


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    for name in set(os.environ) - set(_KEPT.split()):
        monkeypatch.delenv(name)
    folders = [
        Path(sys.executable).parent,
        _TOOLS,
        *_folders_of_tools,
        "/usr/bin",
        "/bin",
        "/usr/sbin",
        "/sbin",
    ]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, folders)))
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USER", "sleeper")
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.setenv("NIGHT_STATE", str(home / ".local/state/night-orders"))
    monkeypatch.setenv("CLAUDE_BIN", str(_bundled("claude_agent_sdk", "_bundled/claude")))
    monkeypatch.setenv("CODEX_BIN", str(_bundled("codex_cli_bin", "bin/codex")))
    return home


def _bundled(package, path):
    return Path(find_spec(package).origin).parent / path


_folders_of_tools = list(
    dict.fromkeys(Path(tool).parent for tool in map(shutil.which, ("git", "node")) if tool)
)


@pytest.fixture
def world(request, tmp_path, tmp_path_factory, home):
    """See tests/world.py. Mark a test `plan` for a subscription login instead of an API key."""
    from ops.rehearsal.model import ScriptedModel
    from tests.world import World

    # The first night proves the fence; the others share that pass, as a person's workspaces do.
    proved, state = tmp_path_factory.getbasetemp() / "proved", Path(os.environ["NIGHT_STATE"])
    proved.mkdir(exist_ok=True)
    state.mkdir(parents=True)
    (state / "proved").symlink_to(proved)
    with ScriptedModel() as model:
        world = World(tmp_path, model, "plan" if request.node.get_closest_marker("plan") else "api")
        yield world
        world.close()


def pytest_configure(config):
    config.addinivalue_line("markers", "plan: the `world` fixture logs in with a subscription")
