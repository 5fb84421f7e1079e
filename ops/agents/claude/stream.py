"""Claude Code's `stream-json`, read as it grows. Endings come from its fields, never from its prose."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from health.prices import Tokens
from health.transcripts.usage import ClaudeUsage
from ops.agents.protocol import Denial, Ending, Progress, QuotaWindow
from ops.agents.run_folder import Json, Tail
from ops.agents.watching import EndReason, Observer
from pm.job import Reason
from pm.text import one_line

_API_ERRORS: dict[str, Ending] = {
    "authentication_failed": "auth",
    "oauth_org_not_allowed": "auth",
    "billing_error": "auth",  # like a lapsed login, only the person can mend it
    "rate_limit": "outage",  # the service's own, as opposed to the plan's
    "overloaded": "outage",
    "server_error": "outage",
}
_REASONS: dict[str, Ending] = {
    "budget_exhausted": "budget",
    "aborted_tools": "stopped",
    "aborted_streaming": "stopped",
}


class Stream(Observer):
    def __init__(self, path: Path, *, key_may_pay: bool) -> None:
        super().__init__()
        self.result: Json = {}
        self._events = Tail(path)
        self._key_may_pay = key_may_pay
        self._calls: dict[str, Denial] = {}  # unanswered, each as it would be shown if it were denied
        self._responses: dict[str, tuple[str, Tokens]] = {}  # each agent's latest, with its model
        self._api_error = ""
        self._refused = False  # by the plan's quota

    def catch_up(self) -> Iterator[Progress]:
        for event in self._events:
            if event.get("type") != "tool_progress" and event.get("subtype") != "api_retry":
                self.events_seen += 1
            match event:
                case {"type": "system", "subtype": "init"}:
                    self._init(event)
                case {"type": "system", "subtype": "api_retry"}:
                    self._retry(event)
                case {"type": "stream_event"}:
                    self.answered, self.retrying = True, False
                    self._count(event)
                case {"type": "assistant", "message": {"content": list(blocks)}}:
                    self._assistant(event, blocks)
                case {"type": "user", "message": {"content": list(blocks)}}:
                    self._tool_results(event, blocks)
                case {"type": "rate_limit_event", "rate_limit_info": dict(info)}:
                    yield self._quota(info)
                case {"type": "result"}:
                    self.result = event
                    for denied in event.get("permission_denials", ()):
                        self.denials[denied["tool_use_id"]] = _call(denied["tool_name"], denied["tool_input"])

    def stated_ending(self) -> EndReason | None:
        if not (result := self.result):
            return None
        reason = result.get("terminal_reason", "")
        said = result.get("result") or "; ".join(result.get("errors", ()))
        if reason == "hook_stopped":
            return EndReason("error", "A hook ended the run.")
        if not result.get("is_error"):  # `subtype` says "success" for most failures too
            return EndReason("completed")
        if result.get("startup_failure_reason") == "sandbox_required_unavailable":
            return EndReason("fence", said)
        is_refused = self._refused and self._api_error == "rate_limit"
        if is_refused or result.get("api_error") == "usage_limit_reached":
            return EndReason("limit", said)
        ending = _API_ERRORS.get(self._api_error) if reason == "api_error" else _REASONS.get(reason)
        return EndReason(ending or "error", Reason.ABORTED.value if ending == "stopped" else said)

    def _init(self, event: Json) -> None:
        self.started = True
        servers = event.get("mcp_servers", ())
        self.failed_servers = tuple(each["name"] for each in servers if each.get("status") == "failed")
        if (key := event.get("apiKeySource", "none")) != "none" and not self._key_may_pay:
            why = f"This login bills an API key ({key}). Log in to a plan, or set `billing: api`."
            self.must_stop = EndReason("auth", why)

    def _retry(self, event: Json) -> None:
        self.retrying, error = True, event.get("error", "")
        if limit := event.get("usage_limit"):  # the CLI means to sleep until the reset
            self.resets_at = limit.get("resets_at")
            self.must_stop = EndReason("limit", "The plan's limit is reached.")
        elif error == self._api_error == "authentication_failed":
            # One retry may refresh a token. The rest would take three minutes to say the same.
            self.must_stop = EndReason("auth", f"The login was refused ({event.get('error_status')}).")
        self._api_error = error

    def _count(self, event: Json) -> None:
        """A response states its tokens as it starts, and again, with its output, as it ends."""
        agent = event.get("parent_tool_use_id") or ""
        match event.get("event"):
            case {"type": "message_start", "message": {"model": str(model), "usage": usage}}:
                counted = Tokens()
            case {"type": "message_delta", "usage": usage} if agent in self._responses:
                model, counted = self._responses[agent]
            case _:
                return
        with contextlib.suppress(msgspec.ValidationError):  # this figure is only shown
            more = msgspec.convert(usage, ClaudeUsage).tokens.beyond(counted)
            self._responses[agent], so_far = (model, counted + more), self.progress.tokens
            self.progress = replace(
                self.progress, tokens=so_far | {model: so_far.get(model, Tokens()) + more}
            )

    def _assistant(self, event: Json, blocks: list[Json]) -> None:
        is_main = not event.get("parent_tool_use_id")
        if is_main:
            self._api_error = event.get("error", "")
        if event.get("error"):
            return
        self.answered, self.retrying = True, False
        for block in blocks:
            match block:
                case {"type": "text", "text": str(text)} if is_main:
                    self.message = text
                case {"type": "tool_use", "id": str(call), "name": str(tool), "input": given}:
                    self._calls[call] = _call(tool, given)
                    self.note_step(f"{tool} {self._calls[call].detail}")
                    if tool == "Bash":
                        self.commands.add(call)

    def _tool_results(self, event: Json, blocks: list[Json]) -> None:
        for meta in event.get("tool_result_meta", ()):  # a run that dies has no result to list these
            if meta.get("refused_by") and meta.get("id") in self._calls:
                self.denials[meta["id"]] = self._calls[meta["id"]]
        for call in (block.get("tool_use_id", "") for block in blocks):
            self._calls.pop(call, None)
            self.commands.discard(call)

    def _quota(self, info: Json) -> Progress:
        overage = bool(info.get("isUsingOverage"))
        self._refused = info.get("status") == "rejected" and not overage
        figures = dict(info.get("unifiedWindows") or {})
        if (tightest := info.get("rateLimitType")) and (self._refused or "utilization" in info):
            figures.setdefault(tightest, {"utilization": 1} | info)
        if self._refused:
            self.resets_at = info.get("resetsAt")
        windows = [
            QuotaWindow(
                name.replace("seven_day_", "seven_day:"), round(used * 100, 6), figure.get("resetsAt")
            )
            for name, figure in figures.items()
            if name.startswith(("five_hour", "seven_day")) and (used := figure.get("utilization")) is not None
        ]
        return self.note_quota(windows, overage=overage, refused=self._refused)


def _call(tool: str, given: Any) -> Denial:
    fields = given if isinstance(given, dict) else {}
    telling = (fields.get(name) for name in ("command", "file_path", "path", "url", "pattern", "description"))
    return Denial(tool, one_line(str(next(filter(None, telling), "")), 500))
