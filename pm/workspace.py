"""Where a workspace is, and where each of its files lives."""

import os
from dataclasses import dataclass
from pathlib import Path

from pm.errors import NightError
from pm.places import state_path, workspace_path


def state_folder() -> Path:
    """Holds every workspace's copies, outside all of them. `NIGHT_STATE` moves it."""
    return Path(state_path())


def locate() -> Path:
    """The workspace that a command means, whether or not it exists yet."""
    return Path(workspace_path())


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def find(cls) -> "Workspace":
        workspace = cls(locate())
        if not workspace.charter.is_file():
            raise NightError(
                f"{workspace.root} is not a workspace: it has no pm/CHARTER.md.",
                "Run `night init`, or name yours with --home.",
            )
        return workspace

    @property
    def id(self) -> str:
        """Tells this workspace's copies and scheduler entries from another's."""
        import hashlib  # here, since it loads OpenSSL and most commands do without

        return hashlib.sha256(os.fsencode(self.root)).hexdigest()[:8]

    @property
    def charter(self) -> Path:
        return self.root / "pm/CHARTER.md"

    @property
    def orders(self) -> Path:
        return self.root / "pm/ORDERS.md"

    @property
    def loops(self) -> Path:
        return self.root / "pm/LOOPS.md"

    @property
    def decisions(self) -> Path:
        return self.root / "pm/DECISIONS.md"

    @property
    def book_files(self) -> tuple[Path, ...]:
        return self.charter, self.orders, self.loops, self.decisions

    @property
    def nights(self) -> Path:
        return self.root / "pm/nights"

    @property
    def issues(self) -> Path:
        return self.root / ".night/issues.json"

    @property
    def stop_file(self) -> Path:
        return self.root / "STOP"

    @property
    def private(self) -> Path:
        """`.night/`, made on first use. It ignores itself, so that no transcript is committed by accident."""
        folder = self.root / ".night"
        if not (folder / ".gitignore").exists():
            folder.mkdir(mode=0o700, exist_ok=True)
            (folder / ".gitignore").write_text("*\n")
        return folder

    def attempts(self, date: str, key: str = "") -> Path:
        """The prompts, transcripts and checks' output of a night, or of one of its jobs."""
        return self.private / "attempts" / date / key

    def relative(self, path: Path) -> str:
        """As the logbook keeps it, so that a workspace can be moved; whole if it lies outside."""
        return os.fspath(path.relative_to(self.root) if path.is_relative_to(self.root) else path)

    @property
    def copies(self) -> Path:
        return state_folder() / self.id
