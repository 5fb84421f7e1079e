"""The fixtures `gitea` and `github`: a new public repository on a real Gitea, or on GitHub's emulator.

Each server starts on loopback when a worker first needs it. `owner` owns the repository, and `night` has
their token. `colleague` may write to it, and `stranger` may not. `hosted` is each of the two in turn.
"""

import base64
import contextlib
import getpass
import http.client
import itertools
import json
import os
import socket
import subprocess
from pathlib import Path

import pytest

from tests.front import Front
from tests.servers import FOLDER

PEOPLE = ("owner", "colleague", "stranger")
_PASSWORD = "made-up-password"
_NAMES = (f"app{number}" for number in itertools.count(1))
# What is turned off or made cheap here took most of the time of a start: an RSA key, and hashing.
_APP_INI = """\
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$8
[oauth2]
ENABLED = false
JWT_SIGNING_ALGORITHM = HS256
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


class Server:
    def __init__(self, port, prefix, tokens):
        self.port, self.prefix, self.tokens = port, prefix, tokens

    def call(self, method, path, body=None, by="owner", authorization=None):
        headers = {"Authorization": authorization or f"token {self.tokens[by]}"}
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as line:
            sent = None if body is None else json.dumps(body)
            line.request(method, self.prefix + path, sent, headers | {"Content-Type": "application/json"})
            answer = line.getresponse()
            said = answer.read()
        assert answer.status < 300, f"{method} {path}: {answer.status} {said}"
        return json.loads(said or "null")


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _variables(folder):
    from tests.conftest import _folders_of_tools

    path = os.pathsep.join(map(str, [*_folders_of_tools, "/usr/bin", "/bin"]))
    return {"HOME": str(folder), "USER": getpass.getuser(), "PATH": path, "GOGC": "400"}


@contextlib.contextmanager
def _serving(argv, folder, port):
    from ops.machine import supervising
    from tests.world import wait_for

    log = folder / "server.log"
    with supervising.running(argv, cwd=folder, env=_variables(folder), output=log) as server:

        def answers():
            assert not supervising.has_ended(server, 0.05), log.read_text()
            with (
                contextlib.suppress(OSError),
                contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as line,
            ):
                line.request("GET", "/api/healthz")
                return line.getresponse().status != 503

        wait_for(answers)
        yield


@contextlib.contextmanager
def running_gitea(folder):
    port = _free_port()
    (folder / "app.ini").write_text(_APP_INI.format(port=port))
    gitea = [FOLDER / "bin/gitea", "--work-path", folder, "--config", folder / "app.ini"]
    with _serving([*gitea, "web"], folder, port):
        root = ("--admin", "--username=root1", "--email=root1@example.org", f"--password={_PASSWORD}")
        create = [*gitea, "admin", "user", "create", *root, "--must-change-password=false"]
        subprocess.run(create, env=_variables(folder), check=True, capture_output=True)
        server = Server(port, "/api/v1", {})

        def basic(name):
            return "Basic " + base64.b64encode(f"{name}:{_PASSWORD}".encode()).decode()

        for name in PEOPLE:
            person = {"username": name, "email": f"{name}@example.org", "password": _PASSWORD}
            server.call(
                "POST", "/admin/users", person | {"must_change_password": False}, None, basic("root1")
            )
            token = {"name": "tests", "scopes": ["write:repository", "write:issue", "write:user"]}
            server.tokens[name] = server.call("POST", f"/users/{name}/tokens", token, None, basic(name))[
                "sha1"
            ]
        yield server


@contextlib.contextmanager
def running_emulator(folder, service, seed):
    port = _free_port()
    (folder / "seed.json").write_text(json.dumps(seed))
    emulate = [FOLDER / "bin/node", FOLDER / "npm/node_modules/emulate/dist/index.js"]
    with _serving([*emulate, "--service", service, "--port", str(port), "--seed", "seed.json"], folder, port):
        yield port


@pytest.fixture(scope="session")
def gitea_server(tmp_path_factory):
    with running_gitea(tmp_path_factory.mktemp("gitea")) as server:
        yield server


@pytest.fixture(scope="session")
def github_server(tmp_path_factory):
    tokens = {name: f"made_up_token_of_{name}" for name in PEOPLE}
    seed = {
        "tokens": {token: {"login": name, "scopes": ["repo", "user"]} for name, token in tokens.items()},
        "github": {"users": [{"login": name} for name in PEOPLE]},
    }
    with running_emulator(tmp_path_factory.mktemp("github"), "github", seed) as port:
        yield Server(port, "", tokens)


class Hosted:
    """What people do on the forge's pages. Only `night`'s own calls pass through `front`."""

    kind: str

    def __init__(self, server, front, folder):
        self.server, self.front, self.folder = server, front, folder
        self.name = next(_NAMES)
        self.repository, self.token = f"owner/{self.name}", server.tokens["owner"]
        server.call("POST", "/user/repos", {"name": self.name, "auto_init": self.kind == "github"})
        self.allow("colleague")
        (folder / "token").write_text(self.token + "\n")
        self.dials = {"kind": self.kind, "url": front.url, "token_file": str(folder / "token")}
        self._labels = set()

    def api(self, method, path, body=None, by="owner"):
        """`path` is within the repository, as in `issues/1`."""
        return self.server.call(method, f"/repos/{self.repository}/{path}".rstrip("/"), body, by)

    def adopt(self, world, **dials):
        """Make this the `origin` and the `forge` of the world's repository, which gets `dials` too."""
        self.push(world.repo)
        world.charter(app={"forge": self.dials} | dials)

    def push(self, checkout):
        """The first push, which Gitea takes a moment to notice."""
        from tests.world import git, wait_for

        git(checkout, "remote", "add", "origin", self.remote())
        git(checkout, "push", "-qu", "origin", "main")
        wait_for(lambda: not self.api("GET", "").get("empty"))

    def connect(self, checkout=None, workspace=None):
        """The adapter, as `night` opens it."""
        from ops.forge.connect import connect
        from pm.book.schema import ForgeDials, Repo
        from tests.world import git

        if not checkout and not (checkout := self.folder / "checkout").exists():
            git(self.folder, "init", "-q", checkout)
            git(checkout, "remote", "add", "origin", self.remote())
        dials = ForgeDials(**self.dials | {"token_file": Path(self.dials["token_file"])})
        return connect(Repo(name="app", path=checkout, base="main", forge=dials), workspace)

    def allow(self, person):
        self.api(
            "PUT", f"collaborators/{person}", {"permission": "write" if self.kind == "gitea" else "push"}
        )

    def make_label(self, name):
        if name not in self._labels:
            self._labels.add(name)
            self.api("POST", "labels", {"name": name, "color": "112233"})

    def open_issue(self, title, body="", by="owner", label=None):
        """Returns its number. `owner` sets the label."""
        number = self.api("POST", "issues", {"title": title, "body": body}, by)["number"]
        if label:
            self.label(number, label)
        return number

    def label(self, number, name, by="owner"):
        self.make_label(name)
        self.api("POST", f"issues/{number}/labels", {"labels": [name]}, by)

    def unlabel(self, number):
        self.api("DELETE", f"issues/{number}/labels")

    def edit(self, number, by="owner", **parts):
        """As in `body="…"` or `state="closed"`."""
        self.api("PATCH", f"issues/{number}", parts, by)

    def say(self, number, text, by="owner"):
        return self.api("POST", f"issues/{number}/comments", {"body": text}, by)

    def said(self, number):
        return [comment["body"] for comment in self.api("GET", f"issues/{number}/comments")]

    def request_changes(self, number, text, lines=(), by="colleague"):
        """Each of `lines` is (path, line, text)."""
        place = "new_position" if self.kind == "gitea" else "position"
        comments = [{"path": path, place: line, "body": body} for path, line, body in lines]
        review = {"event": "REQUEST_CHANGES", "body": text, "comments": comments}
        return self.api("POST", f"pulls/{number}/reviews", review, by)


class OnGitea(Hosted):
    kind = "gitea"

    def remote(self, person="owner"):
        (Path.home() / ".netrc").write_text(f"machine 127.0.0.1 login {person} password {_PASSWORD}\n")
        return f"http://127.0.0.1:{self.server.port}/{person}/{self.name}.git"

    def report(self, commit, name, passed, said=""):
        """What a CI does."""
        status = {"context": name, "state": "success" if passed else "failure", "description": said}
        self.api("POST", f"statuses/{commit}", status)

    def merge(self, number, style="merge"):
        from tests.world import wait_for

        def merged():  # it refuses while it is still looking for conflicts
            self.api("GET", f"pulls/{number}")  # which starts that again, should it have got lost
            with contextlib.suppress(AssertionError):
                return not self.api("POST", f"pulls/{number}/merge", {"Do": style})

        wait_for(merged, 30)


class OnGitHub(Hosted):
    """The emulator has no git: `origin` is a bare repository beside it, and it makes up its own commits."""

    kind = "github"

    def __init__(self, *args):
        super().__init__(*args)
        self.front.on("POST /api/graphql", self._graphql)

    def remote(self, person="owner"):
        from tests.world import git

        git(self.folder, "init", "-q", "--bare", bare := self.folder / person / f"{self.name}.git")
        return str(bare)

    def report(self, commit, name, passed, said=""):
        ending = {"status": "completed", "conclusion": "success" if passed else "failure"}
        output = {"title": "", "summary": said}
        self.api("POST", "check-runs", {"name": name, "head_sha": commit, "output": output} | ending)

    def merge(self, number, style="merge"):
        self.api("PUT", f"pulls/{number}/merge", {"merge_method": style})

    def _graphql(self, call, forward):
        """The emulator has no GraphQL either, but its REST can mark a draft, which GitHub's cannot."""
        if not call.body["query"].startswith("mutation"):
            return forward()
        (pull,) = (p for p in self.api("GET", "pulls") if p["node_id"] == call.body["variables"]["id"])
        self.api("PATCH", f"pulls/{pull['number']}", {"draft": "ToDraft" in call.body["query"]})
        return 200, {"data": {}}, {}


@pytest.fixture
def gitea(gitea_server, tmp_path_factory, home):
    with contextlib.closing(Front(gitea_server.port)) as front:
        yield OnGitea(gitea_server, front, tmp_path_factory.mktemp("forge"))


@pytest.fixture
def github(github_server, tmp_path_factory, home):
    """Each call that `night` makes is held against GitHub's description of its API."""
    with contextlib.closing(Front(github_server.port, "/api/v3", etags=True)) as front:
        yield OnGitHub(github_server, front, tmp_path_factory.mktemp("forge"))
    from tests.github_api import faults

    assert not {fault for call in front.calls for fault in faults(call)}


@pytest.fixture(params=["gitea", "github"])
def hosted(request):
    return request.getfixturevalue(request.param)
