"""Where the state folder and the workspace are, as plain text. Hooks cannot afford to import pathlib."""

import os


def state_path() -> str:
    usual = os.path.join(os.environ.get("XDG_STATE_HOME") or "~/.local/state", "night-orders")
    return _real(os.environ.get("NIGHT_STATE") or usual)


def day_path(*names: str) -> str:
    """In the private folder of the day's conversations, which belongs to no workspace."""
    return os.path.join(state_path(), "day", *names)


def config_path(*names: str) -> str:
    """In the folder where programs keep the person's settings."""
    return os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), *names)


def workspace_path(start: str = ".") -> str:
    """The workspace that a command means in the folder `start`, whether or not it exists yet."""
    named = os.environ.get("NIGHT_HOME") or os.environ.get("LOOPS_HOME")
    return _real(named or nearest(start, "pm/CHARTER.md") or "~/night")


def nearest(start: str, name: str) -> str:
    """The first folder from `start` upward that has `name`; empty if none has."""
    folder = os.path.realpath(start)
    while not os.path.exists(os.path.join(folder, name)):
        if folder == "/":
            return ""
        folder = os.path.dirname(folder)
    return folder


def _real(path: str) -> str:
    return os.path.realpath(os.path.expanduser(path))
