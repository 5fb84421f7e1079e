"""What a script is made of, in terms that belong to neither model API."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from health.prices import Tokens, price
from ops.agents.protocol import QuotaWindow
from ops.agents.run_folder import Json

_USUAL_TOKENS = Tokens(input=100, output=20)
# The pinned CLI knows these models, and the price list does not yet.
_PRICED_LIKE = {"claude-sonnet-5-6": "claude-sonnet-5-5", "claude-opus-5-6": "claude-opus-5-5"}


@dataclass(frozen=True)
class Turn:
    """One response of the model."""

    text: str = ""
    run: str | Sequence[str] = ()  # shell commands
    tools: Sequence[tuple[str, Any]] = ()  # (name, input), as the CLI under test names its tools
    answer: Any = None  # structured output
    usd: float | None = None  # what it costs on the model that was asked for
    delay: float = 0  # seconds before the response begins
    stall: float = 0  # seconds of silence once it has begun
    status: int | None = None  # an HTTP error instead
    limit: bool = False  # a refusal by the plan's quota instead
    windows: Sequence[QuotaWindow] = ()
    overage: bool = False
    repeat: bool = False  # never used up
    when: Callable[[], object] | None = None  # called as the request arrives
    login: str | None = None  # fits only requests made with this made-up key or token

    @property
    def commands(self) -> Sequence[str]:
        return [self.run] if isinstance(self.run, str) else self.run

    def tokens(self, model: str) -> Tokens:
        if self.usd is None:
            return _USUAL_TOKENS
        per_million = price(_PRICED_LIKE.get(model, model), Tokens(output=10**6))
        if not per_million:
            raise ValueError(f"A turn cannot cost ${self.usd} on {model}, which has no price.")
        return Tokens(output=round(self.usd / per_million * 10**6))


@dataclass(frozen=True)
class ModelRequest:
    """One request, as the model got it."""

    body: Json
    login: str  # the made-up key or token that it came with
    session: str
    opening: str  # what the user said before the model's first response
    prompt: str  # what the user has said since its last; empty when only tools have answered


@dataclass(frozen=True)
class Reply:
    """An HTTP response: a stream if it has `events`, else `body`."""

    status: int
    headers: dict[str, str]
    body: Json | None = None
    events: Sequence[Json] = ()


def closing(did: str = "Did what the order asked.", need: str = "nothing", blocked: bool = False) -> str:
    """A last message with the four lines that a job must end with."""
    lines = f"Trying to: carry out the order\nDid: {did}\nDecided: nothing of note\nNeed from you: {need}"
    return f"NIGHT-BLOCKED\n{lines}" if blocked else lines
