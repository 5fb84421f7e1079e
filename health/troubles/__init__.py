"""The scan for what keeps going wrong. It runs no model.

Each rule yields a sign wherever it sees its trouble. A cause with enough signs becomes an item.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from fence.credentials import masked
from health.troubles import in_jobs, in_the_book, on_the_machine
from health.troubles.notes import are_alike, words_of
from health.troubles.signs import Recent, Sign, count
from pm.inbox import items
from pm.inbox.items import Cause, Item
from pm.inbox.progress import progress_of
from pm.logbook import Logbook
from pm.text import one_line

RULES = in_jobs.RULES | in_the_book.RULES | on_the_machine.RULES
QUIET_NIGHTS = 7
_IN_PEOPLES_WORDS = ("workaround", "review-note")
_MOST_EVIDENCE = 8  # lines


def scan(logbook: Logbook, recent: Recent) -> None:
    """Bring the inbox up to date. It can be repeated."""
    known, waiting = {}, set()
    for stored in items.every(logbook):
        progress = progress_of(logbook, stored, recent.date)
        known[stored.cause] = progress.item if progress.item == stored else items.save(logbook, progress.item)
        if progress.waits:
            waiting.add(stored.cause)
    found = _by_cause((sign for rule in RULES.values() for sign in rule(recent)), known)
    for cause in dict.fromkeys([*found, *(cause for cause in known if cause.rule in RULES)]):
        old, signs = known.get(cause), sorted(found.get(cause, []), key=lambda sign: sign.date)
        is_open = bool(old and old.state == "open")
        if signs and (cause in waiting or not _is_quiet(recent, signs[-1])):
            new = (sign for sign in signs if not old or sign.date > old.closed)
            if is_open or count(new) >= signs[-1].least:
                items.add(logbook, _item(cause, signs), recent.date)
        elif old and is_open:
            why = (
                f"It has not appeared since {signs[-1].date}." if signs else "The records no longer show it."
            )
            items.save(logbook, old.closed_on(recent.date, why))


def _is_quiet(recent: Recent, last: Sign) -> bool:
    return not last.lasts and recent.nights_since(last.date, last.item.cause.repo) >= QUIET_NIGHTS


def _by_cause(signs: Iterable[Sign], known: Iterable[Cause]) -> dict[Cause, list[Sign]]:
    """A note counts for the first cause that says much the same."""
    notes = {cause: words_of(cause.subject) for cause in known if cause.rule in _IN_PEOPLES_WORDS}
    found: dict[Cause, list[Sign]] = {}
    for sign in signs:
        cause = sign.item.cause
        if cause.rule in _IN_PEOPLES_WORDS:
            words = words_of(cause.subject)
            alike = (other for other, its in notes.items() if are_alike(words, its))
            cause = next(
                (other for other in alike if (other.rule, other.repo) == (cause.rule, cause.repo)), cause
            )
            notes.setdefault(cause, words)
        found.setdefault(cause, []).append(sign)
    return found


def _item(cause: Cause, signs: list[Sign]) -> Item:
    lines = list(dict.fromkeys(f"{sign.date} {sign.evidence}" for sign in reversed(signs)))
    shown = [one_line(masked(line), 300) for line in lines[:_MOST_EVIDENCE]]
    more = [f"And {len(lines) - _MOST_EVIDENCE} more."] if lines[_MOST_EVIDENCE:] else []
    item = signs[-1].item
    return replace(item, cause=cause, title=one_line(masked(item.title)), evidence="\n".join(shown + more))
