"""Who pays. Each run has a CODEX_HOME of its own, which links to one account's login and nothing else.

So the person's hooks, instructions and history stay out of a night, and a night's sessions out of theirs.
"""

import os
import shlex
import shutil
from pathlib import Path

from ops.agents.codex.cli import CLI, KEYS
from ops.agents.environment import config_dir, inherited, is_default, matching, require_unshared, token
from ops.machine import process
from pm.book.schema import Account, Charter
from pm.errors import NightError
from pm.files import write_whole

_CHOSEN_BY_US = (*KEYS, "CODEX_ACCESS_TOKEN", "CODEX_HOME", "CODEX_SQLITE_HOME")
_LOGIN = "auth.json"


def environment(charter: Charter, account: Account, home: Path) -> dict[str, str]:
    require_unshared(charter, account, lambda each: each.token_file or own_home(each).resolve())
    env = inherited(charter.pass_env, never=_CHOSEN_BY_US) | {"CODEX_HOME": str(home)}
    if charter.billing == "plan" and account.token_file:
        raise NightError("Codex cannot use a plan from a token file.", f"Give {account.id} a config_dir.")
    if charter.billing == "api":
        shared = {} if account.client and account.config_dir else matching(KEYS)
        keys = [token(account)] if account.token_file else list(shared.values())
        env |= matching(["OPENAI_BASE_URL"]) | ({"CODEX_API_KEY": keys[-1]} if keys else {})
    return env


def own_home(account: Account) -> Path:
    if account.config_dir:
        return Path(config_dir(account))
    named = os.environ.get("CODEX_HOME") if is_default(account) else None
    return Path(named or Path.home() / CLI.config_folder).absolute()


def link_login(own: Path, home: Path) -> None:
    """A link and not a copy, because refreshing a login revokes the tokens in every other copy of it."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    if (own / _LOGIN).exists():
        (home / _LOGIN).symlink_to(own / _LOGIN)


def remove_home(own: Path, home: Path) -> None:
    """Remove the run's home. Should a refresh have replaced the link, that file is now the login."""
    if (refreshed := home / _LOGIN).is_file() and not refreshed.is_symlink():
        write_whole(own / _LOGIN, refreshed.read_bytes())
    shutil.rmtree(home, ignore_errors=True)


def refusal(charter: Charter, env: dict[str, str]) -> str | None:
    """Why this login may not be used, if so. No event of a run would say who is paying for it."""
    if "CODEX_API_KEY" in env:
        return None
    status = process.run([CLI.program(), "login", "status"], env=env, timeout=60)
    if b"Not logged in" in status.stderr:
        return "Not logged in."
    if charter.billing == "plan" and b"Logged in using ChatGPT" not in status.stderr:
        return "This login is not a ChatGPT plan. Log in to one, or set `billing: api`."
    return None


def login_command(account: Account) -> str:
    own = ["env", f"CODEX_HOME={config_dir(account)}"] if account.config_dir else []
    return shlex.join([*own, "codex", "login"])


def login(account: Account) -> int:
    """The CLI's own login, on the person's terminal and with their browser."""
    home = own_home(account)
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    argv = [str(CLI.program()), "login", "-c", 'cli_auth_credentials_store="file"']
    env = inherited(["*"], never=_CHOSEN_BY_US) | {"CODEX_HOME": str(home)}
    return process.run(argv, env=env, attached=True).returncode
