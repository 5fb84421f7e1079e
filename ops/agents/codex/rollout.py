"""A Codex run, read as it goes: its stdout for what it does, its rollout for tokens, quota and the ending.

The CLI has no cap of its own, so each response is priced here as soon as it is recorded.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct, convert
from msgspec.structs import replace

from health.prices import Override, Tokens, price
from health.transcripts.usage import CodexUsage
from ops.agents.protocol import Denial, Ending, Progress, QuotaWindow
from ops.agents.run_folder import Json, RunFolder, Tail
from ops.agents.watching import EndReason, Observer
from pm.job import Reason
from pm.text import dollars, one_line

_WINDOWS = {5 * 60: "five_hour", 7 * 24 * 60: "seven_day"}  # by minutes: some plans put the week first
_ERRORS: dict[str, Ending] = {
    "usage_limit_exceeded": "limit",
    "unauthorized": "auth",
    "sandbox_error": "fence",
    "internal_server_error": "outage",
    "server_overloaded": "outage",
    "rate_limit_exceeded": "outage",
    "http_connection_failed": "outage",
    "response_stream_connection_failed": "outage",
    "response_stream_disconnected": "outage",
    "response_too_many_failed_attempts": "outage",
}
_BLOCKED = re.compile(
    r"(?:Script error:\s*)?Command blocked by PreToolUse hook: .*?\. Command: (.*)", re.DOTALL
)


class Launch(Struct, frozen=True, tag="codex"):
    own_home: str
    budget_usd: float
    prices: Override | None
    carried_bytes: int = 0  # of the rollout: what earlier runs wrote


def unpriced(model: str, prices: Override | None) -> str | None:
    if price(model, Tokens(), prices) is None:
        dials = "codex_usd_per_m_input and codex_usd_per_m_output"
        return f"{model} has no known price, so no cap could hold. Set {dials} in the charter."
    return None


def rollout_in(*folders: Path) -> Path | None:
    return next((file for folder in folders for file in folder.rglob("rollout-*.jsonl")), None)


class Rollout(Observer):
    def __init__(self, records: RunFolder, home: Path, launch: Launch) -> None:
        super().__init__()
        self.answered = True  # nothing shows that a response has begun until it is whole
        self.responses_usd: list[float | None] = []
        self.model = ""
        self._launch = launch
        self._folders = (home / "sessions", records.transcript)
        self._stdout = Tail(records.stream)
        self._rows: Tail | None = None
        self._verdict: EndReason | None = None
        self._counted_at_last_reading = 0

    def catch_up(self) -> Iterator[Progress]:
        for event in self._stdout:
            self._event(event)
        if not self._rows and (file := rollout_in(*self._folders)):
            self._rows = Tail(file, self._launch.carried_bytes)
        for row in self._rows or ():
            self.events_seen += 1
            match row.get("type"), row.get("payload"):
                case "turn_context", {"model": str(model)}:
                    self.model = model
                    if why := unpriced(model, self._launch.prices):
                        self.must_stop = EndReason("error", why)
                case "token_usage_record", {"usage": dict(usage)}:
                    self._count(usage)
                case "event_msg", {"type": "token_count", "rate_limits": dict(limits)}:
                    if limits.get("limit_id") in (None, "codex"):  # others are some model's own allowance
                        yield self._quota(limits)
                case "event_msg", {"type": "task_complete", "error": dict(error)}:
                    self._verdict = _failure(error)
                case "event_msg", {"type": "task_complete"}:
                    self._verdict = EndReason("completed")
                case "event_msg", {"type": "turn_aborted"}:
                    self._verdict = EndReason("stopped", Reason.ABORTED.value)
                case "response_item", {"call_id": str(call), "output": output}:
                    self._tool_output(call, output)

    def stated_ending(self) -> EndReason | None:
        return self._verdict

    def _event(self, event: Json) -> None:
        self.started |= event.get("type") == "turn.started"
        self.retrying = event.get("type") == "error"
        self.events_seen += not self.retrying
        match event.get("type"), event.get("item"):
            case "item.started", {"type": "command_execution", "id": str(call), "command": str(command)}:
                self.commands.add(call)
                self.note_step("Bash " + re.sub(r"^\S+ -l?c ", "", command))
            case "item.completed", {"type": "command_execution", "id": str(call)}:
                self.commands.discard(call)
            case "item.completed", {"type": "file_change", "changes": [{"path": str(path)}, *_]}:
                self.note_step(f"Edit {path}")
            case "item.completed", {"type": "agent_message", "text": str(text)}:
                self.message = text

    def _count(self, usage: dict[str, int]) -> None:
        tokens = convert(usage, CodexUsage).tokens
        self.responses_usd.append(price(self.model, tokens, self._launch.prices))
        self.progress = replace(self.progress, usd=sum(filter(None, self.responses_usd)))
        if self.progress.usd >= self._launch.budget_usd:
            self.must_stop = EndReason(
                "budget", f"It reached its budget of {dollars(self._launch.budget_usd)}."
            )

    def _quota(self, limits: Json) -> Progress:
        figures: list[Json] = [limits[slot] for slot in ("primary", "secondary") if limits.get(slot)]
        windows = [
            QuotaWindow(_WINDOWS[minutes], figure["used_percent"], figure.get("resets_at"))
            for figure in figures
            if (minutes := figure.get("window_minutes", 0)) in _WINDOWS
        ]
        full = [window for window in windows if window.percent >= 100]
        self.resets_at = max(filter(None, (window.resets_at for window in full)), default=None)
        served = len(self.responses_usd) > self._counted_at_last_reading
        self._counted_at_last_reading = len(self.responses_usd)
        if (self.progress.steps or self.message) and not self.responses_usd:
            self.must_stop = EndReason("error", "This Codex records no token counts, so no cap could hold.")
        # Served from a full window by an account with credits: the credits are paying.
        credits = (limits.get("credits") or {}).get("has_credits")
        return self.note_quota(
            windows, overage=bool(served and full and credits), refused=bool(full) and not served
        )

    def _tool_output(self, call: str, output: Any) -> None:
        parts = [output] if isinstance(output, str) else [part.get("text", "") for part in output]
        if blocked := next(filter(None, map(_BLOCKED.match, parts)), None):
            self.denials[call] = Denial("Bash", one_line(blocked[1], 500))


def _failure(error: Json) -> EndReason:
    said = error.get("message", "")
    info = error.get("codex_error_info") or "other"
    kind, fields = (info, None) if isinstance(info, str) else next(iter(info.items()))
    status = fields.get("http_status_code") if fields else None
    if status in (401, 403):
        return EndReason("auth", said)
    if status in (400, 404):
        return EndReason("error", said)
    broken = said.startswith(("stream disconnected", "Failed to refresh token"))  # these have no code
    return EndReason("outage" if broken else _ERRORS.get(kind, "error"), said)
