"""The demo's folder: a sample repository, a workspace, and a home that holds nothing of the person's."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from ops.agents import AGENTS
from ops.agents.environment import KEYRING, inherited
from ops.git.command import git, identity
from ops.machine import folders
from ops.setup.layout import lay_out
from pm.book.draft import Draft, writing
from pm.book.schema import DEFAULT_AGENT
from pm.errors import NightError
from pm.files import write_whole
from pm.workspace import Workspace

_HERE = Path(__file__).parent
_MARK = ".night-demo"
_AUTHOR = identity("Sam Sample", "sam@example.com")


class DemoFolder:
    def __init__(self, root: Path) -> None:
        self.repository = root / "tally"
        self.workspace = Workspace(root / "night")
        self.home = root / "home"

    @classmethod
    def claim(cls, folder: Path | None) -> "DemoFolder":
        """`folder` if it is new, empty or an earlier demo's; with none, a temp folder that is kept."""
        root = (folder or Path(tempfile.mkdtemp(prefix="night-demo-"))).resolve()
        if root.exists() and not (root / _MARK).is_file() and any(root.iterdir()):
            raise NightError(f"{root} is not empty, and no demo made it.", "Name a new folder, or none.")
        write_whole(
            root / _MARK, "`night demo` made this folder, and starts it afresh when run on it again.\n"
        )
        return cls(root)

    def environment(self) -> dict[str, str]:
        """All that the demo's night sees, but for the way to the model."""
        cli = AGENTS[DEFAULT_AGENT].CLI
        pinned = None if os.environ.get(cli.bin_variable) else cli.pinned()
        return inherited(["NIGHT_NOW"], never=KEYRING) | {
            "HOME": str(self.home),
            cli.bin_variable: str(pinned or cli.program()),
            # The sample's checks need a Python, and ours is the one that is surely there.
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]),
        }

    def build(self) -> None:
        for folder in (self.repository, self.workspace.root, self.home):
            folders.remove(folder)
        self.home.mkdir()
        for sample, target in (("repository", self.repository), ("book", self.workspace.charter.parent)):
            shutil.copytree(_HERE / f"{sample}.sample", target, ignore=shutil.ignore_patterns("__pycache__"))
        git("init", "-q", "--initial-branch=main", cwd=self.repository)
        git("add", "-A", cwd=self.repository)
        git("commit", "-q", "--no-gpg-sign", "-m", "Add up a statement", cwd=self.repository, env=_AUTHOR)
        lay_out(self.workspace, ())

    def pause(self) -> None:
        """So that a `night run` here, with the person's own login, spends nothing."""
        paused = "paused: yes  # the demo is over; a night here would use your own login"
        with writing(self.workspace) as write:
            charter = Draft.read(self.workspace.charter, self.workspace.root)
            write(Draft(charter.name, charter.text.replace("paused: no", paused)))
