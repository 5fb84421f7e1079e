"""The night branch of each repository, and what git says has become of the work on it."""

from collections.abc import Callable, Iterator
from pathlib import Path

from ops.branches.night_branch import NightBranch, last_tip_ref
from ops.branches.reconcile import reconcile
from ops.git.repository import ReadOnlyRepository, Repository
from pm.book.schema import Charter
from pm.errors import NightError
from pm.logbook import Logbook
from pm.records import Branch


class Branches:
    """Each repository's NightBranch by name, made once, so that all who land there share its turn."""

    def __init__(
        self, logbook: Logbook, charter: Charter, at: Callable[[Path], Repository] = Repository
    ) -> None:
        self._logbook = logbook
        at = ReadOnlyRepository if logbook.is_preview else at
        self._by_name = {repo.name: NightBranch(logbook, repo, at(repo.path)) for repo in charter.repos}
        self.troubles: dict[str, str] = {}  # why a repository could not be reconciled

    def __call__(self, name: str) -> NightBranch:
        if name not in self._by_name:
            raise NightError(
                f"The charter no longer has a repository named {name}.", "Put it back under `repos`."
            )
        return self._by_name[name]

    def __iter__(self) -> Iterator[NightBranch]:
        return iter(self._by_name.values())

    def open(self, name: str, date: str) -> str | None:
        reconcile(self(name))
        remark = self(name).open(date)
        reconcile(self(name))
        return remark

    def reconcile(self) -> None:
        """A repository that is in trouble keeps its records as they are, and holds up no other."""
        self.troubles.clear()
        for name, branch in self._by_name.items():
            try:
                self._follow_rename(branch)
                reconcile(branch)
            except NightError as error:
                self.troubles[name] = str(error)

    def _follow_rename(self, branch: NightBranch) -> None:
        """A name that the charter has dropped is this repository's old one if its ref is here."""
        for old in set(self._logbook.repos_with_a_branch()) - self._by_name.keys():
            record = None if branch.record else self._logbook.recall(f"branch:{old}", Branch)
            if record and branch.repository.resolve(last_tip_ref(record.first_name or old)):
                record.first_name = record.first_name or old
                with self._logbook.together():
                    self._logbook.rename_repo(old, branch.repo.name)
                    branch.save(record)
