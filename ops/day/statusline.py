"""`night statusline`: one line for Claude Code to show, and a record of what Claude Code has told it.

It reads no transcript and starts no git, so that its time does not grow with either.
"""

from __future__ import annotations

import json
import os
import sys
import zlib

from ops.day import conversations, store, summary
from pm.day.lines import fit, in_words
from pm.places import day_path, nearest, workspace_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_WINDOWS = {"five_hour": "5h", "seven_day": "7d"}
_NEARLY_FULL = 80  # percent, from which a window outlasts the other parts


def facts(sent: bytes) -> dict[str, Any]:
    """From Claude Code's JSON. What is missing or malformed is None, and the rest is still shown."""
    payload = _attempt("reading", lambda: json.loads(sent.decode("utf-8-sig", errors="replace") or "{}"))
    cwd = _text(payload, "workspace", "current_dir") or _text(payload, "cwd") or "."
    night = _attempt("summary", lambda: summary.last_known(workspace_path(cwd))) or {}
    top = _attempt("place", lambda: nearest(cwd, ".git"))
    limits = {
        name: {"percent": percent, "resets_at": _number(payload, "rate_limits", name, "resets_at")}
        for name in _WINDOWS
        if (percent := _number(payload, "rate_limits", name, "used_percentage")) is not None
    }
    found = {
        "place": _attempt("place", lambda: os.path.basename(top or os.path.abspath(cwd))),
        "branch": _attempt("branch", lambda: _branch(top)) if top else None,
        "account": _attempt("account", lambda: account_name(os.environ, night)),
        "model": _text(payload, "model", "display_name") or _text(payload, "model", "id"),
        "context_percent": _number(payload, "context_window", "used_percentage"),
        "windows": limits,
        "needs_you": _attempt("waits", lambda: in_words(each["kind"] for each in night.get("waiting", ())))
        or [],
    }
    if conversations.is_id(session := _text(payload, "session_id")) and store.is_on("readings"):
        _attempt("readings", lambda: _record(str(session), payload, found))
    return found


def line(found: dict[str, Any], columns: int) -> str:
    place, branch, context = found["place"] or "", found["branch"], found["context_percent"]
    needs = found["needs_you"]
    parts = [
        [(3, f"{place} ({branch})" if branch else ""), (7, place)],
        [(6, found["account"])],
        [(2, found["model"])],
        [(5, "" if context is None else f"context {context:.0f}%")],
        *(_window(name, found["windows"].get(name)) for name in _WINDOWS if found["windows"]),
        [(4, ", ".join(needs)), (10, "needs you" if needs else "")],
    ]
    return fit(parts, columns) or "night"


def columns() -> int:
    """Claude Code indents the line, and keeps a margin."""
    given = os.environ.get("COLUMNS", "")
    return max(int(given) - 4, 1) if given.isdecimal() and int(given) else 120


def account_name(env: Any, night: dict[str, Any]) -> str:
    """The charter's name for a login, else its config folder's."""
    folder = _config_folder(env)
    named = env.get("NIGHT_ACCOUNT") or night.get("accounts", {}).get(folder)
    return str(named or os.path.basename(folder).lstrip("."))


def main() -> None:
    try:
        shown = line(facts(b"" if sys.stdin.isatty() else sys.stdin.buffer.read()), columns())
    except Exception as error:
        store.log_failure("statusline", error)
        shown = "night: the status line failed; see `night-hook --help`"
    sys.stdout.buffer.write(shown.encode() + b"\n")


def _window(name: str, window: dict[str, Any] | None) -> list[tuple[int, str]]:
    label, ahead = _WINDOWS[name], ((window and window["resets_at"]) or float("inf")) - store.now()
    if not window or ahead <= 0:  # it has reset since the last response
        return [(0, f"{label} ?")]
    used = f"{label} {window['percent']:.0f}%"
    form = "%H:%M" if ahead < 86400 else "%a %H:%M"
    when = store.local(form, window["resets_at"] + 59) if ahead < 1e8 else ""  # rounded up to a minute
    worth = (9, 11) if window["percent"] >= _NEARLY_FULL else (1, 8) if name == "five_hour" else (0, 4)
    return [(worth[0], when and f"{used} until {when}"), (worth[1], used)]


def _record(session: str, payload: Any, found: dict[str, Any]) -> None:
    cost, api_ms = (_number(payload, "cost", name) for name in ("total_cost_usd", "total_api_duration_ms"))
    limits, now = found["windows"], store.now()
    with conversations.changing(session) as conversation:
        conversation.model = found["model"] or ""
        if cost is not None:
            carried_over = 0 if conversation.source in ("startup", "clear") else cost
            before = carried_over if conversation.cost_usd is None else conversation.cost_usd
            today, by_day = store.local("%Y-%m-%d"), conversation.cost_by_day
            by_day[today] = by_day.get(today, 0) + max(cost - before, 0)
            conversation.cost_usd = cost
        # An old reading is repeated while idle and after `/clear`, and must not pass for a new one.
        if not limits or (conversation.source == "clear" and not api_ms):
            return
        differs = any(window != conversation.limits.get(name) for name, window in limits.items())
        conversation.limits = limits  # a window that has reset is dropped, which says nothing of the other
        if differs or (api_ms or 0) != conversation.api_ms:
            conversation.api_ms = api_ms or 0
            _leave_for_the_night(limits, now)


def _leave_for_the_night(limits: dict[str, Any], now: float) -> None:
    """One file for each login. `ops/spending/sources.py` takes it into the logbook before any gate reads."""
    login = {
        "account": os.environ.get("NIGHT_ACCOUNT", ""),
        "folder": _config_folder(os.environ),
        "token": bool(os.environ.get("CLAUDE_CODE_OAUTH_TOKEN")),
    }
    name = f"{zlib.crc32(json.dumps(login).encode()):08x}.json"
    store.write(day_path("readings", name), json.dumps(login | {"at": now, "windows": limits}))


def _config_folder(env: Any) -> str:
    return str(os.path.realpath(os.path.expanduser(env.get("CLAUDE_CONFIG_DIR") or "~/.claude")))


def _branch(top: str) -> str | None:
    git_dir = os.path.join(top, ".git")
    if os.path.isfile(git_dir):  # a linked worktree, or a submodule
        git_dir = os.path.join(top, store.read(git_dir).removeprefix("gitdir:").strip())
    head = store.read(os.path.join(git_dir, "HEAD")).strip()
    name = head.removeprefix("ref: refs/heads/") if head.startswith("ref:") else head[:9]
    return None if name == ".invalid" else name  # with reftables, only git knows


def _attempt(what: str, action: Callable[[], Any]) -> Any:
    try:
        return action()
    except Exception as error:
        store.log_failure(f"statusline ({what})", error)
        return None


def _at(value: Any, path: tuple[str, ...]) -> object:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _text(payload: Any, *path: str) -> str | None:
    return found if isinstance(found := _at(payload, path), str) else None


def _number(payload: Any, *path: str) -> float | None:
    found = _at(payload, path)
    if isinstance(found, bool) or not isinstance(found, int | float):
        return None
    return found if 0 <= found < 1e15 else None
