"""What became of accepted work, read from git: people merge, squash, rebase and delete by hand."""

import re
from collections.abc import Collection
from functools import cached_property

from ops.git.objects import Objects
from pm.job import Job


def trailers(name: str, message: str) -> list[str]:
    """The values of one trailer, even indented inside a squashed message."""
    return re.findall(rf"^\s*{name}: (\S+)\s*$", message, re.MULTILINE)


def is_squash(message: str) -> bool:
    return len(trailers("Night-Id", message)) > 1


def carrier(job: Job, messages: dict[str, str], *, by_id_alone: bool = False) -> str | None:
    """The commit that bears the job's trailer."""
    # A key alone says nothing about a loop: every iteration has the same one.
    key_will_do = not by_id_alone and job.kind != "loop"
    for commit, message in messages.items():
        ids = trailers("Night-Id", message)
        if job.uid in ids or (key_will_do and not ids and job.key in trailers("Night-Job", message)):
            return commit
    return None


class Gains:
    """What `target` has gained since `fork` (or ever, with none), whatever its commits look like."""

    def __init__(self, objects: Objects, fork: str, target: str) -> None:
        self.objects = objects
        self.fork = fork
        self.target = target
        self._not_before = [f"^{fork}"] if fork else []
        self.messages = objects.log(target, *self._not_before)
        self._known_lines: dict[tuple[str, str], set[int]] = {}

    def of_jobs(self, jobs: list[Job], tips: Collection[str] = ()) -> dict[str, str]:
        """The jobs whose work it has gained: each one's uid, with the commit that stands for it now."""
        found = {job.uid: commit for job in jobs if (commit := carrier(job, self.messages))}
        unmarked = {job.uid: job.commit for job in jobs if job.commit and job.uid not in found}
        if unmarked and self.messages:
            gained = self.of_commits([*tips, *self.objects.sizes(list(unmarked.values()))])
            found |= {uid: commit for uid, commit in unmarked.items() if commit in gained}
        return found

    def of_commits(self, tips: Collection[str]) -> set[str]:
        """The commits behind `tips` whose change it has gained, alone or squashed with all before them."""
        outside = (f"^{self.target}", *self._not_before)
        gained: set[str] = set()
        for commit in reversed(self.objects.log("--min-parents=1", *tips, *outside) if self.messages else {}):
            if commit in gained:
                continue
            root = self.objects.merge_base(commit, self.target, self.fork)
            if root and self.has(root, commit):
                gained.update(self.objects.log(commit, *outside))
            elif self.has(f"{commit}^", commit):
                gained.add(commit)
        return gained

    def has(self, old: str, new: str) -> bool:
        """Whether some step brought this change in. It may have been edited or reverted since."""
        paths = {entry.path for entry in self.objects.differences(old, new)}

        def holds(commit: str) -> bool:
            return self.objects.apply(old, new, commit) == self.objects.tree(commit)

        if not self.fork and holds(self.target):  # it may have been there from the first commit on
            return True
        if all(paths.isdisjoint(touched) for touched in self._steps.values()):
            return False
        # Trying a step takes a merge, so only those are tried that change most of the same lines.
        near = [(f"{commit}^", commit) for commit, touched in self._steps.items() if paths <= touched]
        lines = self._lines(old, new) if near else set()
        steps = [step for step in near if 2 * len(lines & self._lines(*step)) >= len(lines)]
        steps = [(self.fork, self.target), *steps] if self.fork else steps
        # Holding it before as well proves nothing: so does a base that never had what this change undoes.
        return any(holds(after) and not holds(before) for before, after in steps)

    def _lines(self, old: str, new: str) -> set[int]:
        """The hashes of the lines that a change adds or removes."""
        if (old, new) not in self._known_lines:
            patch = self.objects.git("diff-tree", "-p", "-U0", "--no-renames", old, new).split("\n")
            changed = (line for line in patch if line[:1] in "+-" and line[:4] not in ("+++ ", "--- ", ""))
            self._known_lines[old, new] = set(map(hash, changed))
        return self._known_lines[old, new]

    @cached_property
    def _steps(self) -> dict[str, set[str]]:
        """The paths that each gained commit touches."""
        asked = ("-z", "--name-only", "--no-renames", "--min-parents=1", "--format=%x00%x00%H")
        listing = self.objects.git("log", *asked, self.target, *self._not_before, "--")
        entries = (entry.strip("\0").partition("\0") for entry in listing.split("\0\0"))
        return {commit: set(paths.removeprefix("\n").split("\0")) for commit, _, paths in entries if commit}
