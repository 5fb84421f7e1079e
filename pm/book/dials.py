"""The schema as data: which dials a record has, and which of them a typed label means."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from types import NoneType
from typing import Annotated, Any, get_args, get_origin

import msgspec

from pm.book.schema import Dial

_OTHER_NAMES = {
    "cost_cap_per_week_usd": "cost_cap_rolling_7day_usd",
    "definition_of_done_per_iteration": "definition_of_done",
    "repository": "repo",
    "repositories": "repos",
}
_CLOSE = 0.8


@dataclass(frozen=True)
class Spec:
    name: str
    type: Any  # without `| None`
    optional: bool
    default: Any
    dial: Dial

    @property
    def label(self) -> str:
        """As an order spells it."""
        return self.name.replace("_", " ").capitalize()

    @property
    def record(self) -> type[msgspec.Struct] | None:
        """The kind of record that it lists, if it lists records."""
        item = get_args(self.type)[0] if get_origin(self.type) is tuple else str
        return item if issubclass(item, msgspec.Struct) else None

    @property
    def group(self) -> type[msgspec.Struct] | None:
        """The record of the dials that stand under it, if it is only their heading."""
        is_record = isinstance(self.type, type) and issubclass(self.type, msgspec.Struct)
        return self.type if is_record and specs(self.type) else None


@cache
def specs(record: type[msgspec.Struct]) -> dict[str, Spec]:
    found = {}
    for field in msgspec.structs.fields(record):
        if get_origin(field.type) is Annotated:
            kind, dial = get_args(field.type)
            optional = NoneType in get_args(kind)
            kind = get_args(kind)[0] if optional else kind
            found[field.name] = Spec(field.name, kind, optional, field.default, dial)
    return found


def find(label: str, among: dict[str, Spec]) -> Spec | None:
    """The dial that `label` names, in any case, with spaces, hyphens or underscores."""
    return among.get(_spellings(tuple(among)).get(squeezed(label), ""))


def nearest(label: str, among: Iterable[Spec], *, by_words: bool = True) -> Spec | None:
    """The dial that an unknown `label` was probably meant to be."""
    by_spelling = {squeezed(spec.name): spec for spec in among}
    close = get_close_matches(squeezed(label), by_spelling, n=1, cutoff=_CLOSE)
    if not close and by_words and (words := _words(label)):
        # `timeout`, `monthly_cap` and `max_budget` are far in letters from the limits that they mean.
        related = [
            spelling
            for spelling, spec in by_spelling.items()
            if spec.dial.limit
            and (words <= _words(spec.name) or words & _words(spec.name) & {"cap", "budget"})
        ]
        close = get_close_matches(squeezed(label), related, n=1, cutoff=0)
    return by_spelling[close[0]] if close else None


@cache
def squeezed(label: str) -> str:
    return re.sub(r"[\W_]+", "", re.sub(r"\(.*\)", "", label).casefold())


@cache
def _words(label: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W_]+", label.casefold()))


@cache
def _spellings(names: tuple[str, ...]) -> dict[str, str]:
    return {squeezed(spelling): name for spelling, name in (_OTHER_NAMES | {n: n for n in names}).items()}
