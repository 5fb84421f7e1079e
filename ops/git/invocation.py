"""The arguments and variables of every call of git. Hooks use it, so it imports nothing slow."""

import os

_INERT = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false")
_QUIET = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1", "LC_ALL": "C"}
_TRANSPORT = ("GIT_SSH", "GIT_SSH_COMMAND", "GIT_SSL_CAINFO", "GIT_ASKPASS")


def command_line(
    *args: str | os.PathLike[str], cwd: str | os.PathLike[str]
) -> tuple[list[str], dict[str, str]]:
    """With the variables to run it with."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k in _TRANSPORT}
    settings = [word for setting in _INERT for word in ("-c", setting)]
    return ["git", "-C", str(cwd), *settings, *map(str, args)], inherited | _QUIET
