"""As much of OpenAI's Responses API as Codex needs."""

import json
import time
from itertools import takewhile
from typing import Any
from uuid import uuid4

from ops.agents.protocol import QuotaWindow
from ops.agents.run_folder import Json
from ops.rehearsal.turns import ModelRequest, Reply, Turn

_MINUTES = {"five_hour": 5 * 60, "seven_day": 7 * 24 * 60}
_LONGEST_WAIT_MS = 30_000  # for a command, after which Codex hands the model a running session


def parse_request(body: Json, login: str) -> ModelRequest:
    items = body["input"]
    opening = _text(list(takewhile(_not_the_models, items)))
    latest = _text(list(takewhile(_not_the_models, reversed(items)))[::-1])
    return ModelRequest(body, login, body.get("prompt_cache_key", ""), opening, latest)


def reply(turn: Turn, body: Json) -> Reply:
    spent = turn.limit or turn.overage
    windows = list(turn.windows) or ([QuotaWindow("five_hour", 100, time.time() + 3600)] if spent else [])
    headers = _quota_headers(windows, credits=turn.overage)
    if turn.limit:
        reset = max(windows, key=lambda window: window.percent).resets_at
        error = {"type": "usage_limit_reached", "resets_at": reset and int(reset)}
        return Reply(429, headers, {"error": error})
    if turn.status:
        error = {"message": f"scripted error {turn.status}"}
        return Reply(turn.status, headers | {"retry-after": "0"}, {"error": error})
    tokens = turn.tokens(body["model"])
    # Codex takes the total for the size of its context, and would compact after an expensive turn.
    usage = {"input_tokens": tokens.input, "output_tokens": tokens.output, "total_tokens": 120}
    response = {"id": f"resp_{uuid4().hex}"}
    events: list[Json] = [{"type": "response.created", "response": response}]
    events += [{"type": "response.output_item.done", "item": item} for item in _items(turn)]
    events.append({"type": "response.completed", "response": response | {"usage": usage}})
    return Reply(200, headers, events=events)


def _not_the_models(item: Json) -> bool:
    return item.get("role") != "assistant" and not item.get("type", "").endswith("_call")


def _text(items: list[Json]) -> str:
    said = (item for item in items if item.get("role") == "user")
    return "\n".join(part.get("text", "") for item in said for part in item["content"])


def _items(turn: Turn) -> list[Json]:
    text = turn.text if turn.answer is None else json.dumps(turn.answer)
    said = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
    commands = [("exec_command", {"cmd": cmd, "yield_time_ms": _LONGEST_WAIT_MS}) for cmd in turn.commands]
    return ([said] if text else []) + [_call(name, given) for name, given in [*commands, *turn.tools]]


def _call(name: str, given: Any) -> Json:
    call = {"name": name, "call_id": f"call_{uuid4().hex}"}
    if name.startswith("mcp__"):
        call["namespace"], _, call["name"] = name.rpartition("__")
    if isinstance(given, str):  # a tool that takes free text, such as apply_patch
        return call | {"type": "custom_tool_call", "input": given}
    return call | {"type": "function_call", "arguments": json.dumps(given)}


def _quota_headers(windows: list[QuotaWindow], *, credits: bool) -> dict[str, str]:
    fields = {"credits-has-credits": "true", "credits-unlimited": "false"} if credits else {}
    known = (window for window in windows if window.name in _MINUTES)
    for slot, window in zip(("primary", "secondary"), known, strict=False):
        fields[f"{slot}-used-percent"] = str(window.percent)
        fields[f"{slot}-window-minutes"] = str(_MINUTES[window.name])
        if window.resets_at:
            fields[f"{slot}-reset-at"] = str(int(window.resets_at))
    return {f"x-codex-{name}": value for name, value in fields.items()}
