"""The shape of the judge's answer, and the checking of it. A point with an invented quote is thrown away."""

from typing import Any

import msgspec

from health.assessment import Judgement, Point, PointVerdict
from health.judge.diff import Diff

_VERDICTS: dict[str, list[PointVerdict]] = {
    "defects": ["bug", "risk", "gamed"],
    "claims": ["supported", "contradicted", "unverifiable"],
    "parts": ["met", "missed"],
    "unasked": ["unasked"],
}


class CannotJudge(Exception):
    """Its text is a sentence that says why."""


def object_schema(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties)}


def closed_schema(properties: dict[str, Any]) -> dict[str, Any]:
    return object_schema(properties) | {"additionalProperties": False}


def _points(verdicts: list[PointVerdict]) -> dict[str, Any]:
    # In the order in which they are written: the evidence comes before the verdict.
    texts = {name: {"type": "string"} for name in ("text", "path", "quote", "why", "cause")}
    point = object_schema({**texts, "verdict": {"type": "string", "enum": verdicts}})
    return {"type": "array", "items": point}


SCHEMA = object_schema({name: _points(verdicts) for name, verdicts in _VERDICTS.items()})


def take_answer(judgement: Judgement, answer: Any, diff: Diff, *, seen_all: bool) -> None:
    """Add what can be verified. A point that is made again replaces the earlier one."""
    for name, points in _read(answer).items():
        kept = {_key(name, point, point.path): point for point in getattr(judgement, name)}
        for point in points:
            quoted = bool(point.quote.strip())
            if quoted and (path := diff.locate(point.quote, point.path)):
                kept[_key(name, point, path)] = msgspec.structs.replace(point, path=path)
            elif quoted or name in ("defects", "unasked"):
                judgement.discarded += 1
            elif seen_all or not point.adverse:  # what is absent so far may be in a later portion
                kept[_key(name, point, "")] = msgspec.structs.replace(point, quote="", path="")
        setattr(judgement, name, list(kept.values()))


def _key(name: str, point: Point, path: str) -> tuple[str, str]:
    """A claim is one wherever it is quoted from, but two files can have a defect of the same name."""
    return point.text, path if name in ("defects", "unasked") else ""


def _read(answer: Any) -> dict[str, list[Point]]:
    try:
        lists = {name: msgspec.convert(answer[name], list[Point]) for name in _VERDICTS}
        if all(point.verdict in _VERDICTS[name] for name, points in lists.items() for point in points):
            return lists
    except (TypeError, KeyError, msgspec.ValidationError):
        pass
    raise CannotJudge("The judge's answer was not in the form asked for.")
