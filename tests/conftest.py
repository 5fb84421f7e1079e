"""Every test gets a home of its own and an environment with nothing of the machine's logins in it."""

import contextlib
import gc
import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests import forks

pytest_plugins = ["tests.forges"]

# What package managers need in order to work behind a proxy or a private certificate.
_KEPT = (
    "SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS PIP_CERT "
    "HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy PYTEST_CURRENT_TEST"
)
_TOOLS = Path(__file__).parent.parent / ".tools/bin"
_PINNED = {"claude": ("claude_agent_sdk", "_bundled/claude"), "codex": ("codex_cli_bin", "bin/codex")}
_STAND_INS = Path(__file__).parent / "stand-ins"
# Fixtures for a forge, a cluster of workers or a real pip or uv. A test that has one is `slow`.
_SLOW_FIXTURES = {"gitea_server", "github_server", "hosted", "linear", "cluster", "registry"}


@pytest.fixture(autouse=True)
def home(request, tmp_path_factory, monkeypatch):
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
    for agent, place in _PINNED.items():
        program = _bundled(*place) if _gets_real_clis(request) else _STAND_INS / agent
        monkeypatch.setenv(f"{agent.upper()}_BIN", str(program))
    return home


@pytest.fixture(scope="session", autouse=True)
def _quickly():
    with forks.templates_compiled_once(), pytest.MonkeyPatch.context() as patch:
        forks.never_wait_for_the_disk(patch)
        yield


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What the imports make stays to the end, so looking for garbage in it only takes time."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.hookimpl(tryfirst=True)  # before `-m` picks
def pytest_collection_modifyitems(items):
    for item in items:
        if _SLOW_FIXTURES.intersection(item.fixturenames) and not item.get_closest_marker("slow"):
            item.add_marker("slow")
            item.add_marker("in_process")
    # The long ones go first: at the end they would keep one core waiting for the other.
    items.sort(key=lambda item: not item.get_closest_marker("slow"))


def pytest_runtest_setup(item):
    if (marked := item.get_closest_marker("linux")) and sys.platform != "linux":
        pytest.skip(f"only on Linux: {marked.args[0]}")


def _gets_real_clis(request):
    marked = request.node.get_closest_marker
    return bool(marked("slow")) and not marked("in_process")


def _bundled(package, path):
    return Path(find_spec(package).origin).parent / path


_folders_of_tools = list(
    dict.fromkeys(
        Path(tool).parent
        for tool in map(shutil.which, ("git", "node", "git-lfs", "socat", "initdb", "tmux"))
        if tool
    )
)


@pytest.fixture
def world(request, tmp_path, tmp_path_factory, home, monkeypatch):
    """See tests/world.py. It runs the real agent CLIs only in a test that is marked `slow`."""
    from tests import agent
    from tests.models import ScriptedModel
    from tests.world import World

    state = Path(os.environ["NIGHT_STATE"])
    state.mkdir(parents=True)
    if _gets_real_clis(request):
        # The first night proves the fence; the others share that pass, as a person's workspaces do.
        own = tmp_path_factory.getbasetemp()
        proved = (own.parent if hasattr(request.config, "workerinput") else own) / "proved"
        proved.mkdir(exist_ok=True)
        (state / "proved").symlink_to(proved)
    else:
        agent.install(monkeypatch)  # for a test that calls the product directly
    billing = "plan" if request.node.get_closest_marker("plan") else "api"
    forked = not request.node.get_closest_marker("unforked")
    with ScriptedModel() as model:
        world = World(tmp_path, model, billing, forked, real_agents=_gets_real_clis(request))
        yield world
        world.close()


@pytest.fixture
def serve(world):
    """Starts `night serve`; see tests/served.py."""
    from tests.served import Served

    started = []
    yield lambda *flags, **env: started.append(Served(world, *flags, **env)) or started[-1]
    for served in started:
        served.end()


@pytest.fixture
def landed(world):
    """See tests/landed.py."""
    from tests.landed import Landed

    return Landed(world)


@pytest.fixture
def tmux(world):
    """See tests/terminal.py."""
    from tests.terminal import Tmux

    with contextlib.closing(Tmux(world)) as server:
        yield server
