"""Where a day's conversation takes place, and which accounts may pay for it."""

from dataclasses import dataclass
from pathlib import Path

from ops.git.repository import Repository
from pm.book.schema import Account, Charter, Repo
from pm.errors import CannotDo, NightError
from pm.quota.candidates import accounts_of, paying_for


@dataclass(frozen=True)
class Place:
    folder: Path
    repo: Repo | None  # None in a folder that is in none of the charter's

    def accounts(self, charter: Charter) -> list[Account]:
        return paying_for(charter, "claude", self.repo)

    def require_payable(self, charter: Charter, pin: str = "") -> list[Account]:
        if found := paying_for(charter, "claude", self.repo, pin):
            return found
        what = self.repo.name if self.repo else "this folder"
        dial = f"`client: {self.repo.client}`" if self.repo and self.repo.client else "`pool: yes`"
        if not (others := ", ".join(account.id for account in self.accounts(charter))):
            raise CannotDo(f"No Claude account may pay for {what}.", f"Give one {dial} in the charter.")
        known = any(account.id.casefold() == pin.casefold() for account in accounts_of(charter))
        cause = f"{pin} may not pay for {what}." if known else f"The charter has no account {pin}."
        raise CannotDo(cause, f"Name one of {others}.")


def repo_around(charter: Charter, folder: Path) -> Repo | None:
    """The charter's repository that `folder` is in, by any of its worktrees or as a submodule."""
    by_store = {store: repo for repo in reversed(charter.repos) if (store := store_of(repo.path))}
    checkouts = (each for each in (folder, *folder.parents) if (each / ".git").exists())
    return next((by_store[store] for store in map(store_of, checkouts) if store in by_store), None)


def store_of(checkout: Path) -> Path | None:
    """The git folder that its worktrees share. None if it is no checkout."""
    try:
        return Repository(checkout).common_dir.resolve()
    except NightError:
        return None
