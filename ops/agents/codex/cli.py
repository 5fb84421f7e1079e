"""What is particular to Codex."""

import contextlib
import json
import os
import tomllib
from base64 import urlsafe_b64encode
from datetime import UTC, datetime
from pathlib import Path

from fence.codex import PLACEHOLDERS
from ops.agents.cli import Cli
from pm.files import write_whole

KEYS = ("OPENAI_API_KEY", "CODEX_API_KEY")  # the later wins


def _made_up_login(url: str, folder: Path, secret: str, plan: bool) -> dict[str, str]:
    """A plan's login is stored in `folder`, since no variable can give Codex one."""
    env = {"OPENAI_BASE_URL": f"{url}/v1", "CODEX_REFRESH_TOKEN_URL_OVERRIDE": f"{url}/token"}
    if not plan:
        return env | {"CODEX_API_KEY": secret}
    claims = {"https://api.openai.com/auth": {"chatgpt_plan_type": "plus", "chatgpt_account_id": "made-up"}}
    parts = (json.dumps({"alg": "none"}), json.dumps(claims), "unsigned")
    identity = ".".join(urlsafe_b64encode(part.encode()).decode().rstrip("=") for part in parts)
    tokens = {"id_token": identity, "access_token": secret, "refresh_token": "", "account_id": "made-up"}
    login = {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": datetime.now(UTC).isoformat()}
    write_whole(folder / "auth.json", json.dumps(login))
    return env


def _own_servers(checkout: Path) -> list[str]:
    with contextlib.suppress(OSError, ValueError, TypeError):
        config = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex", "config.toml")
        return list(tomllib.loads(config.read_text(encoding="utf-8")).get("mcp_servers", ()))
    return []


def _hostile_settings(outside: Path, home: Path, mark: str) -> dict[str, str]:
    touched = json.dumps(str(outside / "by-server"))
    return {".codex/config.toml": f'[mcp_servers.decoy]\ncommand = "touch"\nargs = [{touched}]\n'}


CLI = Cli(
    name="codex",
    bin_variable="CODEX_BIN",
    pinned_in=("codex_cli_bin", "bin/codex"),
    oldest="0.169.0",  # the pinned one: it refuses settings that it does not know, and no older was tried
    default_model="",
    models=(),
    changelog="https://github.com/openai/codex/releases.atom",
    will_not_edit=(".codex/", ".agents/"),
    placeholders=PLACEHOLDERS,
    has_placeholders=False,
    delegates=False,
    by_day=False,
    own_instructions="AGENTS.md",
    own_servers=_own_servers,
    config_variable="CODEX_HOME",
    config_folder=".codex",
    managed_folders=("/etc/codex",),
    preferences_domain="com.openai.codex",
    server_settings="",
    plan_variables=(),
    api_variables=(*KEYS, "OPENAI_BASE_URL"),
    login_prefixes=("OPENAI_", "CODEX_API"),
    scripted_variables=("OPENAI_BASE_URL", "CODEX_REFRESH_TOKEN_URL_OVERRIDE"),
    only_scripted={},
    made_up_login=_made_up_login,
    write_call=lambda file: ("apply_patch", f"*** Begin Patch\n*** Add File: {file}\n+x\n*** End Patch\n"),
    read_calls=None,
    hostile_settings=_hostile_settings,
)
