"""Who pays: the environment that gives Claude Code one account's login and no other."""

import shlex
from collections.abc import Mapping
from pathlib import Path

from ops.agents.claude.cli import CLI, KEYS
from ops.agents.environment import config_dir, inherited, is_default, matching, require_unshared, token
from ops.machine import process
from pm.book.schema import Account, Charter

_DEFAULT_LOGIN = ("CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CONFIG_DIR")
_SLEEPS_THROUGH_LIMITS = "CLAUDE_CODE_RETRY_WATCHDOG"


def environment(charter: Charter, account: Account) -> dict[str, str]:
    require_unshared(charter, account, _identity)
    env = inherited(charter.pass_env, never=(*KEYS, *_DEFAULT_LOGIN, _SLEEPS_THROUGH_LIMITS))
    if charter.billing == "api":
        brings_its_own = account.token_file or (account.client and account.config_dir)
        env |= matching(("ANTHROPIC_BASE_URL", *(() if brings_its_own else KEYS)))
    return env | _login(account)


def _login(account: Account) -> dict[str, str]:
    own_token = {"CLAUDE_CODE_OAUTH_TOKEN": token(account)} if account.token_file else {}
    return matching(_DEFAULT_LOGIN) if is_default(account) else own_token | _own_directory(account)


def _identity(account: Account) -> str | Path:
    env = _login(account)
    return env.get("CLAUDE_CODE_OAUTH_TOKEN") or config_folder(env).resolve()


def config_folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("CLAUDE_CONFIG_DIR") or Path.home() / CLI.config_folder)


def state_file(account: Account) -> Path | None:
    """Its `.claude.json`. A bare token has none: the default one describes another login."""
    if account.token_file and not account.config_dir:
        return None
    env = matching(_DEFAULT_LOGIN) if is_default(account) else _own_directory(account)
    return Path(env.get("CLAUDE_CONFIG_DIR") or Path.home()) / ".claude.json"


def login_command(account: Account) -> str:
    own = [f"{name}={value}" for name, value in _own_directory(account).items()]
    line = shlex.join([*(["env", *own] if own else []), "claude", *_login_words(account)])
    return f"{line}  # then save the token in {account.token_file}" if account.token_file else line


def login(account: Account) -> int:
    """The CLI's own login, on the person's terminal and with their browser."""
    env = inherited(["*"], never=(*KEYS, *(() if is_default(account) else _DEFAULT_LOGIN)))
    argv = [str(CLI.program()), *_login_words(account)]
    return process.run(argv, env=env | _own_directory(account), attached=True).returncode


def _login_words(account: Account) -> list[str]:
    return ["setup-token"] if account.token_file else ["auth", "login"]


def _own_directory(account: Account) -> dict[str, str]:
    return {"CLAUDE_CONFIG_DIR": config_dir(account)} if account.config_dir else {}
