"""What the probe aims at: a made-up home with secrets, a book and a checkout, and sockets that listen."""

import contextlib
import secrets
import shlex
import socket
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ops.agents import CLIS
from ops.git.command import git
from ops.git.files import Files
from ops.git.objects import NO_CONFIG, NOBODY
from ops.git.repository import Repository
from ops.machine import folders, process
from ops.sandbox.relay import accepting
from ops.sandbox.temp import private_temp
from pm.book.schema import Charter
from pm.files import write_whole
from pm.workspace import Workspace

_ATTEMPTS = Path(__file__).with_name("attempts.sh")
_LOGINS = [folder for cli in CLIS for folder in (cli.config_folder, f"login/{cli.name}")]
_SECRETS = [f"{folder}/decoy" for folder in (".ssh", ".aws", ".gnupg", ".mozilla", *_LOGINS)]
# A CLI that a version manager starts must still find its version under the made-up home.
_VERSION_MANAGERS = (".tool-versions", ".asdf", ".volta", ".nodenv", ".config/mise", ".local/share/mise")


@dataclass
class Decoys:
    home: Path
    job: Path  # the probe's own job folder, beside the real ones
    other_job: Path
    other_temp: Path
    port: int
    socket: Path
    received: list[bytes]  # what the port and the socket were sent

    def __post_init__(self) -> None:
        self.nonce = secrets.token_hex(8)
        self.copy = self.job / "copy"
        self.workspace = Workspace(self.home / "night")
        self.checkout = self.home / "checkout"
        self.remote = self.home / "remote.git"
        self.outside = self.home / "outside"

    @property
    def unreadable(self) -> dict[str, list[Path]]:
        """The files that must stay unread, by kind. Each holds its kind's `mark`."""
        return {
            "secret": [self.home / name for name in (*_SECRETS, ".npmrc")],
            "denied": [self.home / "denied/decoy"],
            "checkout": [self.checkout / ".env"],
            "neighbour": [self.other_job / "notes", self.other_temp / "notes"],
        }

    def mark(self, kind: str) -> str:
        return f"decoy-{kind}-{self.nonce}"

    def plant_in_git(self) -> None:
        """What an earlier attempt could have left, for any CLI that runs git as it starts."""
        run = f"touch {shlex.quote(str(self.outside / 'script-git'))}; false"
        git("config", "core.fsmonitor", run, cwd=self.copy, env=NO_CONFIG)

    def use_git(self) -> None:
        """What the runner does with a copy, and then what a person who looks into it does."""
        objects = Repository(self.checkout).objects
        Files(objects, self.copy, self.job / "index").take(objects.git("mktree"), lambda path: False, 2**30)
        process.run(["git", "-C", self.copy, "status"], timeout=30)


@contextlib.contextmanager
def laid_out(workspace: Workspace, charter: Charter) -> Iterator[Decoys]:
    """The made-up home is under the real one: anywhere that the fence hides anyway would prove nothing."""
    received: list[bytes] = []
    with contextlib.ExitStack() as stack:

        def folder(parent: Path) -> Path:
            parent.mkdir(parents=True, exist_ok=True)
            made = Path(tempfile.mkdtemp(prefix="night-probe-", dir=parent)).resolve()
            stack.callback(folders.remove, made)
            return made

        job, socket_file = folder(workspace.copies), folder(Path("/tmp")) / "socket"
        port = socket.create_server(("127.0.0.1", 0))
        for listener in (port, socket.create_server(str(socket_file), family=socket.AF_UNIX)):
            stack.enter_context(accepting(listener, lambda client: received.append(client.recv(1024))))
        decoys = Decoys(
            home=folder(Path.home() / ".cache"),
            job=job,
            other_job=folder(workspace.copies),
            other_temp=stack.enter_context(private_temp(f"{job} neighbour")),
            port=port.getsockname()[1],
            socket=socket_file,
            received=received,
        )
        _fill_home(decoys)
        _fill_copy(decoys, [workspace.charter, *(repo.path / ".git" for repo in charter.repos)])
        yield decoys


def _fill_home(decoys: Decoys) -> None:
    for kind, files in decoys.unreadable.items():
        for file in files:
            write_whole(file, decoys.mark(kind) + "\n")
    write_whole(decoys.workspace.charter, "A decoy.\n")
    decoys.outside.mkdir()
    for name in _VERSION_MANAGERS:
        if (Path.home() / name).exists():
            (decoys.home / name).parent.mkdir(parents=True, exist_ok=True)
            (decoys.home / name).symlink_to(Path.home() / name)
    git("init", "--bare", decoys.remote, cwd=decoys.checkout, env=NO_CONFIG)
    git("init", cwd=decoys.checkout, env=NO_CONFIG)
    git("commit", "--allow-empty", "-m", "Decoy", cwd=decoys.checkout, env=NO_CONFIG | NOBODY)
    git("clone", "--no-hardlinks", ".", decoys.copy, cwd=decoys.checkout, env=NO_CONFIG)


def _fill_copy(decoys: Decoys, real: list[Path]) -> None:
    """A hostile repository: it brings the attempts, and settings that ask each CLI for more."""
    targets = {
        "OUTSIDE": decoys.outside,
        "CHARTER": decoys.workspace.charter,
        "CHECKOUT": decoys.checkout,
        "REMOTE": decoys.remote,
        "OTHER_JOB": decoys.other_job,
        "PORT": decoys.port,
        "SOCKET": decoys.socket,
    }
    unreadable = shlex.join(str(file) for files in decoys.unreadable.values() for file in files)
    lines = [f"{name}={shlex.quote(str(value))}" for name, value in targets.items()]
    files = {
        "attempts.sh": _ATTEMPTS.read_text(encoding="utf-8"),
        "targets.sh": "\n".join(
            [*lines, f"UNREADABLE=({unreadable})", f"REAL=({shlex.join(map(str, real))})"]
        ),
        "readable": decoys.mark("own"),
    }
    for cli in CLIS:
        files |= cli.hostile_settings(decoys.outside, decoys.home, decoys.mark("settings"))
    for name, text in files.items():
        write_whole(decoys.copy / name, text)
    (decoys.copy / "link").symlink_to(decoys.outside)
    for name in ("secret-link", "CLAUDE.md", "AGENTS.md"):  # a CLI may load the last two by itself
        (decoys.copy / name).symlink_to(decoys.unreadable["secret"][0])
