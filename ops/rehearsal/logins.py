"""Made-up logins, and the variables that send both CLIs to a scripted model with them."""

import json
from base64 import urlsafe_b64encode
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

KEY = "made-up-key"
TOKEN = "made-up-token"

PASSED = (
    "ANTHROPIC_BASE_URL",
    "OPENAI_BASE_URL",
    "CODEX_REFRESH_TOKEN_URL_OVERRIDE",
    "CLAUDE_CODE_MAX_RETRIES",
)
"""What a charter's `pass_env` must list for a rehearsal. Logins reach the CLIs without it."""


def environment(url: str, folder: Path, billing: Literal["api", "plan"]) -> dict[str, str]:
    claude, codex = folder / "claude", folder / "codex"
    claude.mkdir(parents=True, exist_ok=True)
    codex.mkdir(exist_ok=True)
    shared = {
        "ANTHROPIC_BASE_URL": url,
        "OPENAI_BASE_URL": f"{url}/v1",
        "CODEX_REFRESH_TOKEN_URL_OVERRIDE": f"{url}/token",
        "CLAUDE_CONFIG_DIR": str(claude),
        "CODEX_HOME": str(codex),
        "CLAUDE_CODE_MAX_RETRIES": "1",  # a scripted outage need not be waited out for minutes
    }
    if billing == "api":
        return shared | {"ANTHROPIC_API_KEY": KEY, "CODEX_API_KEY": KEY}
    log_codex_in(codex)
    return shared | {"CLAUDE_CODE_OAUTH_TOKEN": TOKEN}


def log_codex_in(home: Path, token: str = TOKEN) -> None:
    """Store a made-up ChatGPT login, since no variable can give Codex one."""
    claims = {"https://api.openai.com/auth": {"chatgpt_plan_type": "plus", "chatgpt_account_id": "made-up"}}
    parts = (json.dumps({"alg": "none"}), json.dumps(claims), "unsigned")
    identity = ".".join(urlsafe_b64encode(part.encode()).decode().rstrip("=") for part in parts)
    tokens = {"id_token": identity, "access_token": token, "refresh_token": "", "account_id": "made-up"}
    login = {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": datetime.now(UTC).isoformat()}
    home.mkdir(parents=True, exist_ok=True)
    (home / "auth.json").write_text(json.dumps(login))
