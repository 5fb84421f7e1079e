"""A job's private copy: all that its life asks of the machine on which its setup, agent and checks run.

`local/` is the copy on this machine. `ops/workers/` hands the same calls to such a copy on another.
"""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import msgspec

from health.results.record import Run
from ops.agents.protocol import RunAgent
from ops.git.files import Taken
from ops.git.objects import Objects
from pm.book.schema import Repo
from pm.job import Check, Checked
from pm.workspace import Workspace


@dataclass(frozen=True)
class Ran:
    passed: bool
    tail: str
    seconds: float
    output: str = ""
    partial: bool = False  # it was killed, or `output` is only the end of what it printed


class Copy(Protocol):
    """Any method may raise NotAccepted. Commits and trees that go in or come out are in `objects`."""

    workspace: Workspace
    repo: Repo
    objects: Objects
    base: str  # the person's own commit: the only one on which setup gets their credentials
    hosts: tuple[str, ...]
    logs: Path  # where the output of its commands is kept

    @property
    def path(self) -> Path:
        """As its agent sees it."""

    def build(self, commit: str, *, may_be_used: bool = False) -> None:
        """Make it at `commit`, as setup leaves it. If it `may_be_used`, checks may have run in it."""

    def keep_clean(self, commit: str) -> None:
        """Keep the copy that `check_clean` makes of `commit`, since the next job may well start there."""

    def run(self, name: str, command: str, minutes: float, *, dir: str = "") -> Ran:
        """One fenced command."""

    def check(
        self, checks: Sequence[Check], commit: str, *, every: bool = False, known: Sequence[Run] = ()
    ) -> Checked:
        """Run those `checks` here that have no `known` run, going by exit codes.

        Unless `every`, a named one that fails is the last.
        """

    def check_clean(self, checks: Sequence[Check], commit: str, *, every: bool = False) -> Checked:
        """The same on exactly `commit`, out of reach of anything else that the agent left behind."""

    def hand_over(self, uid: str, tree: str, *, all_tracked: bool = False, left: Sequence[str] = ()) -> None:
        """Ready it for the agent: tracked files as in `tree`; all else, and `left`, noted as not its work.

        With `all_tracked`, no ignore rule drops a file of `tree`: the person may have added it by force.
        """

    def handed_to(self, uid: str) -> bool:
        """Whether it still has that job's work."""

    def lend(self, fill: Callable[[Path], None]) -> Path:
        """Let the agent read what `fill` puts in a folder. What was lent before stays. Returns the place."""

    def agent(self) -> contextlib.AbstractContextManager[RunAgent]:
        """For the block, a way to run an agent in it."""

    def take(self, *, formatted: bool = False) -> Taken:
        """What the agent has left; if asked, after the repository's formatter."""

    def remove(self) -> None: ...

    def runs(self, checked: Checked | None) -> list[Run]:
        """Each check's own results; none if an earlier release ran them, or they have been cleared away."""
        with contextlib.suppress(FileNotFoundError, msgspec.DecodeError):
            if checked and checked.results:
                return msgspec.json.decode(
                    (self.workspace.root / checked.results).read_bytes(), type=list[Run]
                )
        return []

    @property
    def ignored_sources(self) -> Path:
        """Where new source files that an ignore rule kept out of the commit outlive the copy."""
        return self.logs / "ignored"
