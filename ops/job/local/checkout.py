"""All that a copy takes from the person's repository and checkout."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ops.git import submodules
from ops.git.files import Files
from ops.git.objects import Objects
from ops.git.repository import NoBase, NoCheckout, Repository
from ops.machine import folders
from pm.book.schema import Repo


@dataclass
class Checkout:
    repo: Repo
    objects: Objects
    base: str
    sealed: bool = False  # a copy gets no branch of the person's, since one may lead past `base`

    @cached_property
    def landmarks(self) -> dict[str, str]:
        try:
            name = self.repo.base or self._repository.default_branch()
        except (NoBase, NoCheckout):  # as in CI, where a checkout may have no branch
            name = ""
        return self._repository.landmarks("" if self.sealed else name, self.base)

    @cached_property
    def ignore_files(self) -> list[Path]:
        return self._repository.ignore_files()

    @cached_property
    def carried_from(self) -> Path:
        return self.repo.path

    def files_in(self, folder: Path) -> Files:
        """`folder` holds a copy, with its index and its cache."""
        return Files(self.objects, folder / "copy", folder / "index")

    def add_to(self, files: Files) -> Iterator[str]:
        """Add what the checkout has beyond the commit. Yields a remark on whatever is missing."""
        submodules.fill(files, self.repo.path)
        for pattern in self.repo.carry:
            if not folders.carry(self.carried_from, pattern, files.folder):
                yield f"`carry` names {pattern}, which is not in {self.carried_from}."

    @cached_property
    def _repository(self) -> Repository:
        return Repository(self.repo.path)
