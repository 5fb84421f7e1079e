"""What a set of transcripts cost, with each request counted once however many files repeat it.

Each request has the list price of its day and size. Two corrections come from the totals that a CLI states.
A stream leaves out tokens, so what its total has beyond the counted requests is added. And where a
total is for exactly the tokens counted, its dollars are used: Claude Code knows its newest models
before any price list does.
"""

from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from datetime import date
from pathlib import Path

from msgspec import Struct

from health.cost import CostEntry, total
from health.prices import Tokens, price, tier
from health.transcripts.usage import UNKNOWN_MODEL, Response, Total, Usage, read_usage

_Session = dict[tuple[str, str, date | None], CostEntry]  # by job, model and day


class Priced(Struct):
    """One file, as if no other repeated its requests."""

    job: str | None
    ids: list[str]
    outputs: list[int]  # of those requests
    entries: list[tuple[str, CostEntry]]  # each with its session
    totals: list[Total]


def priced(file: Usage) -> Priced:
    ids, outputs = [each.id for each in file.requests], [each.tokens.output for each in file.requests]
    return Priced(file.job, ids, outputs, list(_priced_once(file, {})), file.totals)


def _priced_once(file: Usage, output_counted: Mapping[int, int]) -> Iterator[tuple[str, CostEntry]]:
    alike: dict[tuple[str, str, date | None, int], list[Response]] = {}  # those with the same rates
    for request in file.requests:
        counted = output_counted.get(hash(request.id))
        if counted is not None and counted >= request.tokens.output:
            continue
        prompt = tier(request.model, request.tokens.prompt, request.day)
        if counted is not None:  # first met in a stream, before its output was complete
            request.tokens, request.hour_writes = Tokens(output=request.tokens.output - counted), 0
        alike.setdefault((request.session, request.model, request.day, prompt), []).append(request)
    for (name, model, day, prompt), group in alike.items():
        tokens = Tokens.sum(request.tokens for request in group)
        hour_writes = sum(request.hour_writes for request in group)
        cost = price(model, tokens, prompt=prompt, hour_writes=hour_writes, day=day)
        yield name, CostEntry(day, model, file.job or name, tokens, cost)


def entries(files: Iterable[tuple[Path, Priced]]) -> list[CostEntry]:
    """A file that repeats an earlier one's requests is read again, to tell them from its own."""
    sessions: dict[str, _Session] = {}
    output_counted: dict[int, int] = {}  # by the hash of a request's id, which is a third of its size
    stated: dict[tuple[str, str, bool], tuple[Total, str]] = {}
    for path, file in files:
        outputs = dict(zip(map(hash, file.ids), file.outputs, strict=True))
        repeated = outputs.keys() & output_counted.keys()
        for name, entry in _priced_once(read_usage(path), output_counted) if repeated else file.entries:
            _add(sessions.setdefault(name, {}), copy(entry))
        output_counted |= outputs | {id: max(outputs[id], output_counted[id]) for id in repeated}
        for told in file.totals:
            about = told.session, told.model, told.from_stream
            if about not in stated or told.tokens.total >= stated[about][0].tokens.total:
                stated[about] = told, file.job or told.session
    for told, job in stated.values():
        _correct(sessions.setdefault(told.session, {}), told, job)
    return [entry for session in sessions.values() for entry in session.values()]


def _add(session: _Session, new: CostEntry) -> None:
    entry = session.setdefault((new.job, new.model, new.day), new)
    if entry is not new:
        entry.tokens += new.tokens
        unknown = entry.cost_usd is None or new.cost_usd is None
        entry.cost_usd = None if unknown else (entry.cost_usd or 0.0) + (new.cost_usd or 0.0)


def _correct(session: _Session, told: Total, job: str) -> None:
    def covered() -> list[CostEntry]:
        return [entry for entry in session.values() if told.model in (entry.model, UNKNOWN_MODEL)]

    missing = told.tokens.beyond(total(covered()).tokens)
    if told.from_stream and missing.total:
        day = max((entry.day for entry in session.values() if entry.day), default=None)
        cost = price(told.model, missing, prompt=0, day=day)
        _add(session, CostEntry(day, told.model, job, missing, cost))
    elif told.model == UNKNOWN_MODEL and not session:
        _add(session, CostEntry(None, told.model, job, Tokens(), None))
    counted = total(covered())
    if told.cost_usd is not None and counted.tokens == told.tokens:
        for entry in covered():
            if counted.cost_usd:
                share = (entry.cost_usd or 0.0) / counted.cost_usd
            else:
                share = entry.tokens.total / counted.tokens.total
            entry.cost_usd = told.cost_usd * share
