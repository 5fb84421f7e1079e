"""Lists a new account in the charter. Every byte that was there stays."""

import os
import re
from pathlib import Path

from msgspec.structs import replace

from ops.agents.environment import is_default
from pm.book.add_to_list import add_to_list
from pm.book.charter import parse_charter
from pm.book.draft import Draft, writing
from pm.book.schema import Account, Charter
from pm.errors import NightError
from pm.quota.candidates import accounts_of
from pm.workspace import Workspace


def enrol(workspace: Workspace, wanted: Account) -> list[Account]:
    """Returns what was listed, the new account last.

    Listing an agent's first account would retire its default login, so that one is listed too.
    """
    if not re.fullmatch(r"\w[\w.-]{0,63}", wanted.id):
        raise NightError(
            f"{wanted.id!r} cannot be an account's id.", "Use letters, digits, `.`, `_` and `-`."
        )
    if wanted.pool and wanted.client:
        raise NightError("An account is in the pool or a client's, not both.", "Keep --pool or --client.")
    account = _with_its_own_login(wanted)
    with writing(workspace) as write:
        draft = Draft.read(workspace.charter, workspace.root)
        charter = parse_charter(draft.source(), workspace.root)
        default = [a for a in accounts_of(charter) if a.agent == account.agent and a not in charter.accounts]
        for other in accounts_of(charter):
            if other.id.casefold() == account.id.casefold():
                raise NightError(f"There is already an account {other.id}.", "Choose another id.")
            if (other.agent, _login(other)) == (account.agent, _login(account)):
                raise NightError(f"That is the login of {other.id}.", "Give each account its own.")
        for each in (*default, account):
            dials = {
                "agent": each.agent,
                "config_dir": each.config_dir,
                "token_file": str(each.token_file or ""),
                "pool": "yes" if each.pool else "",
                "client": each.client,
            }
            draft = add_to_list(draft, "accounts", each, dials, workspace.root)
        write(draft)
    return [*default, account]


def account_named(charter: Charter, name: str) -> Account:
    known = {account.id.casefold(): account for account in accounts_of(charter)}
    if name.casefold() not in known:
        ids = ", ".join(account.id for account in known.values())
        raise NightError(f"There is no account {name}.", f"Name one of {ids}.")
    return known[name.casefold()]


def _with_its_own_login(account: Account) -> Account:
    """With paths that mean the same from any folder."""
    folder = f"~/.{account.agent}-{account.id}" if is_default(account) else account.config_dir
    if folder and not folder.startswith(("/", "~/")):
        folder = str(Path(folder).resolve())
    token_file = account.token_file and account.token_file.expanduser().resolve()
    return replace(account, config_dir=folder, token_file=token_file)


def _login(account: Account) -> Path | str:
    return account.token_file or os.path.expanduser(account.config_dir)  # noqa: PTH111 (it may be empty)
