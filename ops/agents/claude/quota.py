"""The plan's windows with no model call: from `claude -p /usage`, and from the cache that it leaves."""

import contextlib
import json
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any
from uuid import uuid4

from ops.agents.claude import logins
from ops.agents.claude.cli import CLI
from ops.agents.protocol import QuotaWindow
from ops.agents.run_folder import Json, Tail
from ops.machine import supervising
from pm.book.schema import Account, Charter

_ARGUMENTS = (
    *("-p", "/usage", "--output-format", "stream-json", "--verbose"),
    *("--no-session-persistence", "--setting-sources", "", "--strict-mcp-config", "--tools", ""),
)
_SECONDS = 30
_NAMED = ("five_hour", "seven_day", "seven_day_opus", "seven_day_sonnet")  # other keys only look like windows


def probe_usage(charter: Charter, account: Account, scratch: Path) -> tuple[QuotaWindow, ...]:
    file = logins.state_file(account)
    if charter.billing == "api" or account.token_file or not (file and file.exists()):
        return ()  # a key has no windows, a token may not ask, and a CLI that never ran has no login
    output = scratch / f"usage-{uuid4().hex}.jsonl"
    argv, env = [str(CLI.program()), *_ARGUMENTS], logins.environment(charter, account)
    try:
        supervising.supervise(argv, cwd=scratch, env=env, output=output, seconds=_SECONDS)
        return tuple(window for event in Tail(output) for window in _reported(event))
    finally:
        output.unlink(missing_ok=True)


def cached_usage(account: Account) -> tuple[float, tuple[QuotaWindow, ...]]:
    file = logins.state_file(account)
    match _read(file) if file else None:
        case {"cachedUsageUtilization": {"accountUuid": then}, "oauthAccount": {"accountUuid": now}} if (
            then != now
        ):
            pass  # it was fetched for whoever was logged in before
        case {"cachedUsageUtilization": {"fetchedAtMs": int(ms) | float(ms), "utilization": dict(figures)}}:
            windows = {window.name: window for window in (*_named(figures), *_listed(figures))}
            return ms / 1000, tuple(windows.values())
    return 0, ()


def _read(file: Path) -> Any:
    """A running CLI may be rewriting it."""
    for _ in range(3):
        try:
            return json.loads(file.read_text(encoding="utf-8-sig"), parse_constant=lambda _: None)
        except OSError:
            break
        except (ValueError, RecursionError):
            time.sleep(0.05)
    return None


def _reported(event: Json) -> Iterator[QuotaWindow]:
    match event:
        case {"usage_report": {"rate_limits": dict(figures)}}:
            yield from _listed(figures)


def _named(figures: Json) -> Iterator[QuotaWindow]:
    for key in _NAMED:
        match figures.get(key, {}):
            case None if key == "five_hour":  # no window is open
                yield QuotaWindow(key, 0, None)
            case {"utilization": int(percent) | float(percent), **rest}:
                yield QuotaWindow(
                    key.replace("seven_day_", "seven_day:"), percent, _epoch(rest.get("resets_at"))
                )


def _listed(figures: Json) -> Iterator[QuotaWindow]:
    rows = figures.get("limits")
    for row in rows if isinstance(rows, list) else ():
        match row:
            case {"kind": "session"}:
                name = "five_hour"
            case {"kind": "weekly_all"}:
                name = "seven_day"
            case {"kind": "weekly_scoped", "scope": {"model": {"display_name": str(model)}}}:
                name = f"seven_day:{model.lower()}"
            case _:
                continue
        if isinstance(row.get("percent"), int | float):
            yield QuotaWindow(name, row["percent"], _epoch(row.get("resets_at")))


def _epoch(written: object) -> float | None:
    with contextlib.suppress(ValueError):
        return datetime.fromisoformat(str(written)).timestamp()
    return None
