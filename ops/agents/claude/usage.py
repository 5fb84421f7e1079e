"""The plan's windows from `claude -p /usage`, which calls no model."""

import contextlib
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from uuid import uuid4

from ops import process
from ops.agents.binaries import binary
from ops.agents.claude import logins
from ops.agents.protocol import Window
from ops.agents.records import Event, Tail
from pm.book.schema import Account, Charter

_ARGUMENTS = (
    *("-p", "/usage", "--output-format", "stream-json", "--verbose"),
    *("--no-session-persistence", "--setting-sources", "", "--strict-mcp-config", "--tools", ""),
)
_SECONDS = 30


def probe_usage(charter: Charter, account: Account, scratch: Path) -> tuple[Window, ...]:
    if charter.billing == "api":  # a key has no windows
        return ()
    output = scratch / f"usage-{uuid4().hex}.jsonl"
    argv, env = [str(binary("claude")), *_ARGUMENTS], logins.environment(charter, account)
    try:
        process.supervise(argv, cwd=scratch, env=env, output=output, seconds=_SECONDS)
        return tuple(window for event in Tail(output) for window in _windows(event))
    finally:
        output.unlink(missing_ok=True)


def _windows(event: Event) -> Iterator[Window]:
    match event:
        case {"usage_report": {"rate_limits": {"limits": list(rows)}}}:
            for row in rows:
                if (name := _name(row)) and isinstance(row.get("percent"), int | float):
                    yield Window(name, row["percent"], _epoch(row.get("resets_at")))


def _name(row: object) -> str | None:
    match row:
        case {"kind": "session"}:
            return "five_hour"
        case {"kind": "weekly_all"}:
            return "seven_day"
        case {"kind": "weekly_scoped", "scope": {"model": {"display_name": str(model)}}}:
            return f"seven_day:{model.lower()}"
    return None


def _epoch(written: object) -> float | None:
    with contextlib.suppress(ValueError):
        return datetime.fromisoformat(str(written)).timestamp()
    return None
