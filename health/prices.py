"""What tokens cost at list prices, from the data bundled with genai-prices. Nothing is fetched."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, time
from functools import cache
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import astuple

Override = tuple[float, float]  # dollars per million input tokens, and per million output tokens


class Tokens(Struct, frozen=True, gc=False):
    input: int = 0  # leaves out cached tokens
    output: int = 0
    cache_write: int = 0
    cache_read: int = 0

    @property
    def prompt(self) -> int:
        return self.input + self.cache_write + self.cache_read

    @property
    def total(self) -> int:
        return self.prompt + self.output

    @staticmethod
    def sum(many: Iterable["Tokens"]) -> "Tokens":
        return Tokens(*map(sum, zip(*map(astuple, many), strict=True)))

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens.sum((self, other))

    def beyond(self, other: "Tokens") -> "Tokens":
        """What is left of these once `other` is taken out; never below zero."""
        return Tokens(
            max(self.input - other.input, 0),
            max(self.output - other.output, 0),
            max(self.cache_write - other.cache_write, 0),
            max(self.cache_read - other.cache_read, 0),
        )


class _Rates(NamedTuple):
    input: float
    output: float
    cache_write: float
    hour_write: float
    cache_read: float


def price(
    model: str,
    tokens: Tokens,
    override: Override | None = None,
    *,
    prompt: int | None = None,
    hour_writes: int = 0,
    day: date | None = None,
) -> float | None:
    """Dollars for one request, or None if the model has no known price.

    A long prompt puts its whole request in a dearer tier, so pass `prompt=0` when `tokens` is the sum
    of many requests. `hour_writes` is the part of the cache writes that is kept for an hour. An
    `override` replaces the list price, and gives cached tokens no discount.
    """
    if override:
        return (tokens.prompt * override[0] + tokens.output * override[1]) / 1e6
    prompt = tokens.prompt if prompt is None else prompt
    for start, rates in _tiers(model, day or date.today()):
        if prompt > start:
            return (
                tokens.input * rates.input
                + tokens.output * rates.output
                + (tokens.cache_write - hour_writes) * rates.cache_write
                + hour_writes * rates.hour_write
                + tokens.cache_read * rates.cache_read
            ) / 1e6
    return None


def tier(model: str, prompt: int, day: date | None) -> int:
    """The shortest prompt with the same rates as this one, so that such requests can be priced together."""
    for start, _ in _tiers(model, day or date.today()):
        if prompt > start:
            return start + 1
    return 0


@cache
def _tiers(model: str, day: date) -> list[tuple[int, _Rates]]:
    """The rates for prompts longer than each start, longest first; none for an unknown model.

    Asking genai-prices once per request would take longer than reading the transcripts does.
    """
    from genai_prices import Usage, calc_price
    from genai_prices.types import TieredPrices

    provider = "aws" if "anthropic." in model else None  # Bedrock's names
    try:
        listed = calc_price(
            Usage(),
            model.removesuffix("[1m]"),
            provider_id=provider,
            genai_request_timestamp=datetime.combine(day, time(12), UTC),
        ).model_price
    except LookupError:
        return []
    write = listed.cache_write_mtok or listed.input_mtok
    read = listed.cache_read_mtok or listed.input_mtok
    columns = [listed.input_mtok, listed.output_mtok, write, listed.cache_write_1h_mtok or write, read]
    steps: list[dict[int, float]] = []
    for column in columns:
        if column is None:
            return []
        if isinstance(column, TieredPrices):
            steps.append({-1: float(column.base)} | {tier.start: float(tier.price) for tier in column.tiers})
        else:
            steps.append({-1: float(column)})
    return [
        (start, _Rates(*(step[max(at for at in step if at <= start)] for step in steps)))
        for start in sorted({at for step in steps for at in step}, reverse=True)
    ]
