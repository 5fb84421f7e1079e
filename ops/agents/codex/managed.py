"""What an administrator's settings say about Codex's model provider."""

import base64
import plistlib
import tomllib
from pathlib import Path
from xml.parsers.expat import ExpatError

from ops.agents.codex.cli import CLI
from ops.agents.environment import is_a_credential
from ops.agents.run_folder import Json
from pm.errors import NightError

GATEWAY = "gateway"  # the provider that a run's own settings name, if they name one
_DEFAULTS = "config.toml"  # these rank below a run's own settings
_OUTRANKING = ("requirements.toml", "managed_config.toml")
_OWN_KEYS = ("env_key", "experimental_bearer_token", "auth", "aws")
_IN_PREFERENCES = ("requirements_toml_base64", "config_toml_base64")


def unscriptable() -> str | None:
    for file, layer in _layers():
        if file.name != _DEFAULTS and (
            "model_provider" in layer or GATEWAY in layer.get("model_providers", ())
        ):
            return f"{file} sets Codex's model provider"
    return None


def require_a_plan_pays() -> None:
    """A provider is paid by its own key unless it asks for OpenAI's login and has no key."""
    layers = _layers()
    for file, layer in layers:
        name = layer.get("model_provider", "openai")
        described = [other.get("model_providers", {}).get(name, {}) for _, other in layers]
        asks = {each["requires_openai_auth"] for each in described if "requires_openai_auth" in each}
        if name != "openai" and (asks != {True} or any(map(_has_a_key, described))):
            raise NightError(
                f"{file} has Codex billed by the provider {name}, and not to a plan.", "Set `billing: api`."
            )


def _has_a_key(provider: Json) -> bool:
    """Codex sends it in place of the login, or beside it."""
    headers = (*provider.get("http_headers", ()), *provider.get("env_http_headers", ()))
    return any(map(provider.get, _OWN_KEYS)) or any(map(is_a_credential, headers))


def _layers() -> list[tuple[Path, Json]]:
    return [(file, layer) for file in CLI.managed_files() for layer in _read(file)]


def _read(file: Path) -> list[Json]:
    try:
        if file.suffix == ".plist":
            keys = plistlib.loads(file.read_bytes())
            return [
                tomllib.loads(base64.b64decode(keys[key]).decode()) for key in _IN_PREFERENCES if key in keys
            ]
        if file.name in (_DEFAULTS, *_OUTRANKING) and str(file.parent) in CLI.managed_folders:
            return [tomllib.loads(file.read_text(encoding="utf-8-sig"))]
    except (OSError, ValueError, ExpatError):
        cause = f"Cannot read {file}, so where Codex sends its requests is unknown."
        raise NightError(cause, "Ask your administrator to mend it.") from None
    return []
