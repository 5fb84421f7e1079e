"""Claude Code's settings files, as far as a night has to know them. It loads none but an administrator's."""

import contextlib
import json
import plistlib
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

from ops.agents.claude.cli import CLI
from ops.agents.run_folder import Json
from pm.errors import NightError

_OF_THE_FENCE = ("sandbox", "permissions", "disableAllHooks")


def read(file: Path) -> Json:
    """Empty if there is none. An error quotes nothing of the file, which may hold a key."""
    why = ""
    try:
        text = file.read_bytes()
        found = (
            plistlib.loads(text) if file.suffix == ".plist" else json.loads(text if text.strip() else "{}")
        )
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except json.JSONDecodeError as error:
        found, why = None, f": it is not valid JSON at line {error.lineno}"
    except (OSError, ValueError, ExpatError, RecursionError):
        found = None
    if not isinstance(found, dict):
        raise NightError(
            f"Cannot read {file} as Claude Code's settings{why}.", "Mend it; it may hold the login."
        )
    return found


def readable(*files: Path) -> dict[Path, Json]:
    """Without those that the CLI cannot use either."""
    found = {}
    for file in files:
        with contextlib.suppress(NightError):
            found[file] = read(file)
    return found


def managed() -> dict[Path, Json]:
    """This machine's."""
    files = CLI.managed_files()
    return readable(*(file for file in files if file.suffix == ".plist" or "managed-settings" in str(file)))


def variables(settings: Json) -> dict[str, str]:
    """Its `env`. The CLI takes a number or a boolean there as text."""
    env = settings.get("env")
    written = env.items() if isinstance(env, dict) else ()
    return {name: value if isinstance(value, str) else json.dumps(value) for name, value in written}


def under_the_servers(ours: Json, config_folder: Path) -> Json:
    """`ours`, with what an organisation's server last said of the fence on top."""
    theirs = readable(config_folder / CLI.server_settings).values()
    return dict(_merged(ours, {key: each[key] for each in theirs for key in _OF_THE_FENCE if key in each}))


def _merged(lower: Any, higher: Any) -> Any:
    """As the CLI merges two sources: lists are joined, and of two other values the higher wins."""
    if isinstance(lower, dict) and isinstance(higher, dict):
        return lower | {key: _merged(lower.get(key), value) for key, value in higher.items()}
    return lower + higher if isinstance(lower, list) and isinstance(higher, list) else higher
