"""Who pays: the environment that gives Claude Code one account's login and no other."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path

from ops.agents.claude import billing, settings
from ops.agents.claude.cli import CLI, KEYS, state_in
from ops.agents.environment import config_dir, inherited, is_default, matching, require_unshared, token
from ops.machine import process
from pm.book.schema import Account, Charter
from pm.errors import NightError

_TOKEN = "CLAUDE_CODE_OAUTH_TOKEN"
_DEFAULT_LOGIN = (_TOKEN, "CLAUDE_CONFIG_DIR")
# The CLI finds a Console profile there unasked, and reports its runs as it does a plan's.
NO_PROFILES = {"ANTHROPIC_CONFIG_DIR": os.devnull}
_SLEEPS_THROUGH_LIMITS = "CLAUDE_CODE_RETRY_WATCHDOG"


def environment(charter: Charter, account: Account) -> dict[str, str]:
    require_unshared(charter, account, _identity)
    brings_its_own = account.token_file or (account.client and account.config_dir)
    never = [*KEYS, *_DEFAULT_LOGIN, _SLEEPS_THROUGH_LIMITS, *billing.HELPERS.values()]
    if charter.billing == "api" and brings_its_own:
        never += [*billing.PROVIDERS, *billing.OTHER_KEYS]
    env = inherited(charter.pass_env, never=never) | _login(account)
    if charter.billing == "plan":
        _require_a_plan_pays(env)
        return env | NO_PROFILES
    env |= matching(("ANTHROPIC_BASE_URL", *(() if brings_its_own else KEYS)))
    if _TOKEN not in env:  # beside a token, the folder may be another account's
        env |= billing.login_in(settings.read(own_settings(env)))
    return env | NO_PROFILES if brings_its_own and "ANTHROPIC_PROFILE" not in env else env


def own_settings(env: Mapping[str, str]) -> Path:
    return config_folder(env) / "settings.json"


def imposed(env: Mapping[str, str]) -> dict[Path, dict[str, str]]:
    """The logins in the files that the CLI applies whatever it is told."""
    files = settings.managed() | settings.readable(config_folder(env) / CLI.server_settings, state_in(env))
    return {file: billing.login_in(written) for file, written in files.items()}


def _require_a_plan_pays(env: Mapping[str, str]) -> None:
    """Before the CLI starts, since no event of a run tells a provider or a gateway from a plan."""
    if name := billing.billed_by(env):
        raise NightError(
            f"With {name}, the night would be billed by use and not to a plan.",
            "Set `billing: api`, or take it out of `pass_env`.",
        )
    for file, login in imposed(env).items():
        if name := billing.billed_by(login):
            raise NightError(
                f"With {name} in {file}, the night would be billed by use and not to a plan.",
                "Set `billing: api`.",
            )
    for file, written in settings.managed().items():
        if written.get("forceLoginMethod") == "gateway" or written.get("forceLoginGatewayUrl"):
            raise NightError(
                f"{file} has you sign in to a gateway, and not to a plan.", "Set `billing: api`."
            )


def remedy(charter: Charter, env: Mapping[str, str]) -> str:
    """For a login that failed; empty if the CLI's own login would mend it."""
    own = {} if _TOKEN in env else settings.readable(own_settings(env))
    logins = imposed(env) | {file: billing.login_in(written) for file, written in own.items()}
    for file, login in logins.items():
        if (name := billing.billed_by(login)) and charter.billing == "plan":
            return f"The login in {file} ({name}) is billed by use. Set `billing: api`, or log in to a plan."
        if name:
            return f"Mend or renew the login in {file} ({name})."
    name = billing.billed_by(env)
    return f"Renew your login to the provider that {name} names." if name in billing.PROVIDERS else ""


def _login(account: Account) -> dict[str, str]:
    own_token = {_TOKEN: token(account)} if account.token_file else {}
    return matching(_DEFAULT_LOGIN) if is_default(account) else own_token | _own_directory(account)


def _identity(account: Account) -> str | Path:
    env = _login(account)
    return env.get(_TOKEN) or config_folder(env).resolve()


def config_folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("CLAUDE_CONFIG_DIR") or Path.home() / CLI.config_folder)


def state_file(account: Account) -> Path | None:
    """Its `.claude.json`. A bare token has none: the default one describes another login."""
    if account.token_file and not account.config_dir:
        return None
    return state_in(os.environ if is_default(account) else _own_directory(account))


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
