"""As much of Anthropic's Messages API as Claude Code needs."""

import json
import time
from collections.abc import Iterator
from itertools import takewhile
from uuid import uuid4

from ops.agents.protocol import QuotaWindow
from ops.agents.run_folder import Json
from ops.rehearsal.turns import ModelRequest, Reply, Turn

_ERRORS = {
    401: "authentication_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}
_WINDOWS = {"five_hour": "5h", "seven_day": "7d"}


def parse_request(body: Json, login: str) -> ModelRequest:
    messages = body["messages"]
    opening = _texts(list(takewhile(_not_the_models, messages)))
    latest = _texts(list(takewhile(_not_the_models, reversed(messages)))[::-1])
    asked = any(not text.startswith("<system-reminder>") for text in latest)
    session = body.get("metadata", {}).get("user_id", "")
    return ModelRequest(body, login, session, "\n".join(opening), "\n".join(latest) if asked else "")


def reply(turn: Turn, body: Json) -> Reply:
    headers = {"request-id": f"req_{uuid4().hex}", **_quota_headers(turn)}
    if status := 429 if turn.limit else turn.status:
        error = {"type": _ERRORS.get(status, "api_error"), "message": f"scripted error {status}"}
        return Reply(status, headers, {"type": "error", "error": error})
    message = _message(turn, body["model"])
    return Reply(200, headers, message, list(_events(message)) if body.get("stream") else ())


def _not_the_models(message: Json) -> bool:
    return bool(message["role"] != "assistant")


def _texts(messages: list[Json]) -> list[str]:
    texts = []
    for content in (message["content"] for message in messages if message["role"] == "user"):
        texts += [content] if isinstance(content, str) else [b["text"] for b in content if "text" in b]
    return texts


def _message(turn: Turn, model: str) -> Json:
    calls = [("Bash", {"command": command}) for command in turn.commands] + list(turn.tools)
    if turn.answer is not None:
        calls.append(("StructuredOutput", turn.answer))
    blocks: list[Json] = [{"type": "text", "text": turn.text}] if turn.text else []
    blocks += [{"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": n, "input": i} for n, i in calls]
    tokens = turn.tokens(model)
    return {
        "id": f"msg_{uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": blocks,
        "stop_reason": "tool_use" if calls else "end_turn",
        "usage": {"input_tokens": tokens.input, "output_tokens": tokens.output},
    }


def _events(message: Json) -> Iterator[Json]:
    so_far = message["usage"] | {"output_tokens": 1}
    yield {
        "type": "message_start",
        "message": message | {"content": [], "stop_reason": None, "usage": so_far},
    }
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            start, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            start = block | {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": message["stop_reason"]},
        "usage": message["usage"],
    }
    yield {"type": "message_stop"}


def _quota_headers(turn: Turn) -> dict[str, str]:
    spent = turn.limit or turn.overage
    windows = turn.windows or ([QuotaWindow("five_hour", 100, time.time() + 3600)] if spent else [])
    if not windows:
        return {}
    fullest = max(windows, key=lambda window: window.percent)
    fields = {
        "status": "rejected" if spent else "allowed",
        "overage-status": "allowed" if turn.overage else "rejected",
        "representative-claim": fullest.name.replace(":", "_"),
    }
    if fullest.resets_at:
        fields["reset"] = str(int(fullest.resets_at))
    for window in windows:
        if span := _WINDOWS.get(window.name):
            fields[f"{span}-utilization"] = str(window.percent / 100)
            fields[f"{span}-reset"] = str(int(window.resets_at or time.time() + 3600))
    return {f"anthropic-ratelimit-unified-{name}": value for name, value in fields.items()}
