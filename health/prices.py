"""What tokens cost at list prices, from the data bundled with genai-prices. Nothing is fetched."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, time
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import astuple

from pm.files import write_whole

_MAKERS = ("anthropic", "openai")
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

    @property
    def weight(self) -> float:
        """In input tokens, at the ratios that Claude's prices keep from one model to the next."""
        return self.input + 5 * self.output + 1.25 * self.cache_write + 0.1 * self.cache_read

    @staticmethod
    def sum(many: Iterable["Tokens"]) -> "Tokens":
        return Tokens(*map(sum, zip(*map(astuple, many), strict=True)))

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens.sum((self, other))

    def beyond(self, other: "Tokens") -> "Tokens":
        """What is left of these once `other` is taken out; never below zero."""
        pairs = zip(astuple(self), astuple(other), strict=True)
        return Tokens(*(max(mine - theirs, 0) for mine, theirs in pairs))


class _Rates(NamedTuple):
    input: float
    output: float
    cache_write: float
    hour_write: float
    cache_read: float


_Tiers = list[tuple[int, _Rates]]  # the rates for prompts longer than each start, longest first
_looked_up: dict[str, _Tiers] = {}


def price_list_edition() -> str:
    """Changes when the price list, or this product, is installed anew."""
    spec = find_spec("genai_prices")
    installed = Path(spec.origin if spec and spec.origin else __file__).stat()
    return f"{installed.st_ino} {installed.st_mtime_ns} {Path(__file__).stat().st_mtime_ns}"


@contextlib.contextmanager
def rates_kept_in(file: Path) -> Iterator[None]:
    """Reuse the rates that an earlier command looked up, while the same price list is installed.

    Importing genai-prices takes as long as reading 150 MB of transcripts. The file may be lost or unwritable.
    """
    edition = price_list_edition()
    with contextlib.suppress(OSError, msgspec.DecodeError, KeyError):
        _looked_up.update(msgspec.json.decode(file.read_bytes(), type=dict[str, dict[str, _Tiers]])[edition])
    known = len(_looked_up)
    yield
    if len(_looked_up) > known:
        with contextlib.suppress(OSError):
            write_whole(file, msgspec.json.encode({edition: _looked_up}))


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


def dearest_in_family(model: str, tokens: Tokens) -> float | None:
    """The most that the listed models with the most words of this one's name would charge for `tokens`."""
    from genai_prices.data import providers

    words = set(re.findall("[a-z]+", model)) - {"latest"}
    listed = (each.id for provider in providers if provider.id in _MAKERS for each in provider.models)
    likeness = {name: len(words.intersection(name.split("-"))) for name in listed}
    family = [name for name, shared in likeness.items() if shared == max(1, *likeness.values())]
    return max(filter(None, (price(name, tokens, prompt=0) for name in family)), default=None)


def tier(model: str, prompt: int, day: date | None) -> int:
    """The shortest prompt with the same rates as this one, so that such requests can be priced together."""
    return next((start + 1 for start, _ in _tiers(model, day or date.today()) if prompt > start), 0)


@cache
def _tiers(model: str, day: date) -> _Tiers:
    """Asking genai-prices once per request would take longer than reading the transcripts does."""
    if (key := f"{day} {model}") not in _looked_up:
        _looked_up[key] = _look_up(model, day)
    return _looked_up[key]


def _look_up(model: str, day: date) -> _Tiers:
    """Empty for an unknown model."""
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
