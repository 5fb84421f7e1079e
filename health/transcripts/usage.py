"""What one file says was used: each request to a model, and the running totals that the CLI stated.

Only rows that carry usage are decoded, and only their usage, which is what makes `night cost` fast.
"""

from collections.abc import Iterator
from datetime import date, datetime
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct, field

from health.prices import Tokens
from health.transcripts.files import job_key, rows

UNKNOWN_MODEL = "unknown"
_NOTHING = Tokens()


class Response(Struct, gc=False):
    id: str  # the same wherever this request is repeated
    session: str
    model: str
    day: date | None
    tokens: Tokens
    hour_writes: int = 0


class Total(Struct):
    """A session's use of one model so far, earlier runs and subagents included."""

    session: str
    model: str
    tokens: Tokens
    cost_usd: float | None = None
    from_stream: bool = True  # a stream's own requests are incomplete, and this makes up for them


class Usage(Struct):
    job: str | None  # the key, if the file is a night's
    requests: list[Response]
    totals: list[Total]


class _CacheWrites(Struct, gc=False):
    ephemeral_1h_input_tokens: int = 0


class ClaudeUsage(Struct, gc=False):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation: _CacheWrites | None = None

    @property
    def tokens(self) -> Tokens:
        written, read = self.cache_creation_input_tokens, self.cache_read_input_tokens
        return Tokens(self.input_tokens or 0, self.output_tokens or 0, written or 0, read or 0)


class _Message(Struct, gc=False):
    usage: ClaudeUsage
    id: str | None = None
    model: str | None = None


class _ModelUsage(Struct, rename="camel"):
    input_tokens: int = 0
    output_tokens: int = 0
    cache_creation_input_tokens: int = 0
    cache_read_input_tokens: int = 0
    cost_usd: float | None = field(default=None, name="costUSD")
    cost_basis: str = "list"


class CodexUsage(Struct):
    input_tokens: int = 0
    cached_input_tokens: int = 0
    cache_write_input_tokens: int = 0
    output_tokens: int = 0

    @property
    def tokens(self) -> Tokens:
        written, read = self.cache_write_input_tokens, self.cached_input_tokens
        return Tokens(max(self.input_tokens - written - read, 0), self.output_tokens, written, read)


class _Count(Struct):
    last_token_usage: CodexUsage
    total_token_usage: CodexUsage


class _Payload(Struct):
    id: str | None = None
    forked_from_id: str | None = None
    model: str | None = None
    info: _Count | None = None
    usage: CodexUsage | None = None
    thread_token_usage: CodexUsage | None = None


class _Row(Struct, gc=False):
    """One shape for all, since Claude Code writes the type last and a tagged union would read twice."""

    type: Literal[
        "assistant", "result", "cost-state",  # Claude Code
        "session_meta", "turn_context", "event_msg", "token_usage_record",  # a Codex rollout
        "thread.started", "item.started", "turn.completed",  # a Codex stream
    ]  # fmt: skip
    timestamp: Any = None
    message: _Message | None = None
    uuid: str | None = None
    session_on_disk: str | None = field(default=None, name="sessionId")
    session_id: str | None = None
    model_usage: dict[str, _ModelUsage] | None = field(default=None, name="modelUsage")
    guessed_cost: bool = field(default=False, name="hasUnknownModelCost")
    payload: _Payload | None = None
    thread_id: str = ""
    usage: CodexUsage | None = None


_DECODER = msgspec.json.Decoder(_Row, strict=False)


def read_usage(path: Path) -> Usage:
    messages: dict[str, tuple[_Row, _Message]] = {}
    requests: dict[str, Response] = {}
    totals: list[Total] = []
    thread = origin = ""
    model = UNKNOWN_MODEL
    for row in rows(path, _DECODER):
        match row.type:
            case "assistant" if message := row.message:
                # A message takes one row for each of its blocks, and the last has the final count.
                messages[message.id or row.uuid or f"{path}:{len(messages)}"] = row, message
            case "result" | "cost-state":
                totals += _claude_totals(row, path)
            case "session_meta" if meta := row.payload:
                # A fork replays its parent's rows, which must get the ids that they have there.
                thread, origin = thread or meta.id or "", meta.forked_from_id or meta.id or ""
            case _ if payload := row.payload:
                model = payload.model or model
                used = payload.info.last_token_usage if payload.info else payload.usage
                so_far = payload.info.total_token_usage if payload.info else payload.thread_token_usage
                if used and so_far and (so_far.input_tokens or so_far.output_tokens):
                    # Codex repeats a count in several rows; only the running total tells requests apart.
                    key = f"{origin or path}:{so_far.input_tokens}:{so_far.output_tokens}"
                    day = _day(row.timestamp)
                    requests.setdefault(key, Response(key, thread or path.stem, model, day, used.tokens))
            case "thread.started":
                thread = row.thread_id
            case "item.started" if not totals:
                # The model has answered, so this was not free even if the turn never completes.
                totals.append(Total(thread or path.stem, UNKNOWN_MODEL, Tokens()))
            case "turn.completed" if row.usage:
                totals.append(Total(thread or path.stem, UNKNOWN_MODEL, row.usage.tokens))
    requests |= {key: _claude_request(key, row, message, path) for key, (row, message) in messages.items()}
    return Usage(
        job_key(path), [request for request in requests.values() if request.tokens != _NOTHING], totals
    )


def _claude_request(key: str, row: _Row, message: _Message, path: Path) -> Response:
    usage, tokens = message.usage, message.usage.tokens
    hour_writes = usage.cache_creation.ephemeral_1h_input_tokens if usage.cache_creation else 0
    session, model = row.session_on_disk or row.session_id or path.stem, message.model or UNKNOWN_MODEL
    return Response(key, session, model, _day(row.timestamp), tokens, min(hour_writes, tokens.cache_write))


def _claude_totals(row: _Row, path: Path) -> Iterator[Total]:
    session = row.session_on_disk or row.session_id or path.stem
    for model, use in (row.model_usage or {}).items():
        tokens = Tokens(
            use.input_tokens, use.output_tokens, use.cache_creation_input_tokens, use.cache_read_input_tokens
        )
        cost = use.cost_usd if use.cost_basis == "list" and not row.guessed_cost else None
        yield Total(session, model.removesuffix("[1m]"), tokens, cost, row.type == "result")


def _day(timestamp: Any) -> date | None:
    try:
        return date.fromtimestamp(datetime.fromisoformat(timestamp).timestamp())
    except (TypeError, ValueError, OverflowError):
        return None
