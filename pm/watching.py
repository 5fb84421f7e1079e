"""The watch's records, and what an agent's reading of a change may become. A page's words stay material."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from pm.book.schema import Charter
from pm.inbox import items
from pm.inbox.items import Cause, Item
from pm.logbook import Logbook
from pm.text import gist, one_line

_SHORTEST_QUOTE = 12  # letters and digits: a word or two would be found on any page
_MOST_NEW, _MOST_GONE = 20_000, 5_000  # characters of one source that the agent is shown
_GAP = "\n[…]\n"


class Source(Struct, frozen=True, kw_only=True):
    key: str  # a hash of its address, which may hold a token
    name: str  # that address without login and query
    hash: str = ""  # of its text as last saved; empty if it never was
    saved: str = ""  # when
    first: str = ""  # the hash with which the watch began
    trouble: str = ""  # why the last look failed


class Look(Struct, frozen=True):
    date: str = ""
    sources: tuple[Source, ...] = ()


def last_look(logbook: Logbook) -> Look:
    return logbook.recall("watch", Look) or Look()


def client_of(charter: Charter, repo: str) -> str:
    return next((each.client.casefold() for each in charter.repos if each.name == repo), "")


def unread(logbook: Logbook, look: Look, client: str) -> dict[Source, str]:
    """Each source that has changed, with the hash that was last read. Every client reads for itself."""
    read = logbook.recall(f"watch-read:{client}", dict[str, str]) or {}
    return {each: old for each in look.sources if (old := read.get(each.key, each.first)) != each.hash}


def mark_read(logbook: Logbook, look: Look, client: str) -> None:
    logbook.remember(f"watch-read:{client}", {each.key: each.hash for each in look.sources if each.hash})


@dataclass(frozen=True)
class Change:
    source: Source
    old: str
    new: str

    @cached_property
    def _spans(self) -> list[tuple[slice, slice]]:
        """The lines that differ, in the old text and in the new."""
        steps = difflib.SequenceMatcher(None, self.old.splitlines(), self.new.splitlines()).get_opcodes()
        return [(slice(a, b), slice(c, d)) for how, a, b, c, d in steps if how != "equal"]

    def _passages(self, above: int) -> tuple[str, str]:
        old, new = self.old.splitlines(), self.new.splitlines()
        added = (new[max(0, at.start - above) : at.stop] for _, at in self._spans if new[at])
        gone = (old[at] for at, _ in self._spans if old[at])
        return _GAP.join(map("\n".join, added)), _GAP.join(map("\n".join, gone))

    def passages(self) -> tuple[str, str]:
        """For the agent: what is new, each passage with the line above it, and what is gone."""
        added, gone = self._passages(above=1)
        return _cut(added, _MOST_NEW), _cut(gone, _MOST_GONE)

    @property
    def not_shown(self) -> int:
        """How many characters `passages` leaves out."""
        added, gone = self._passages(above=1)
        return len(added[_MOST_NEW:]) + len(gone[_MOST_GONE:])

    def verb_for(self, quote: str) -> str:
        """What the source now does with these words. Empty if they are no part of the change."""
        is_there, was_there = _is_in(quote, self.new), _is_in(quote, self.old)
        if is_there and (not was_there or _is_in(quote, self._passages(above=0)[0])):
            return "says"
        return "no longer says" if was_there and not is_there else ""


def _cut(text: str, most: int) -> str:
    return (
        text if len(text) <= most else f"{text[:most]}\n[{len(text) - most:,} more characters are not shown]"
    )


class Claim(Struct, frozen=True):
    """One thing that the agent says."""

    source: int  # from 1
    repo: str
    title: str
    why: str
    quote: str
    urgent: bool


class News(Struct, frozen=True, kw_only=True):
    title: str
    why: str
    quote: str
    source: str
    repo: str
    verified: bool
    id: str = ""  # of its item in the inbox


def weigh(claim: Claim, changes: Sequence[Change], repos: Sequence[str]) -> tuple[News, Item | None]:
    """An item only if its quote is in the change. Nothing that the agent says can mark one safe."""
    change = changes[claim.source - 1] if 0 < claim.source <= len(changes) else None
    says = change.verb_for(claim.quote) if change else ""
    news = News(
        title=one_line(claim.title, 120),
        why=one_line(claim.why, 400),
        quote=one_line(claim.quote, 400),
        source=change.source.name if change else "",
        repo=claim.repo if claim.repo in repos else repos[0],
        verified=bool(says),
    )
    if not (change and news.verified):
        return news, None
    source = change.source
    return news, Item(
        title=news.title,
        severity="warn" if claim.urgent else "info",
        evidence=f"{source.name} {says}: {news.quote}\nThe agent's view: {news.why}\n"
        f"Saved at {source.saved}, with the hash {source.hash}.",
        cause=Cause("watch", news.repo, f"{source.key} {gist(news.quote)}"),
        remedy="The repository is adapted to this news, as far as it applies.",
        is_work=True,
    )


def enter(logbook: Logbook, news: News, item: Item, date: str) -> News:
    """An item that is there already stays as the person saw it, since they may have marked or closed it."""
    if known := items.of_cause(logbook, item.cause):
        return replace(news, id=known.id, title=known.title, why="The inbox has had this quote before.")
    return replace(news, id=items.add(logbook, item, date).id)


def _is_in(quote: str, page: str) -> bool:
    """Only spacing may differ, since that comes from the page's layout."""
    return len(gist(quote)) >= _SHORTEST_QUOTE and "".join(quote.split()) in "".join(page.split())


def digest(look: Look, changes: Sequence[Change], news: Sequence[News]) -> str:
    lines = [f"{each.id} ({each.repo}): {each.title}" for each in news if each.verified]
    lines += [
        f"Unverified, since its quote is not in the change: {each.title}"
        for each in news
        if not each.verified
    ]
    lines = lines or ["Nothing that was read matters here." if changes else "No change was seen."]
    lines += [f"Changed: {each.source.name} ({each.source.hash[:8]})" for each in changes]
    lines += [
        f"Unknown: the agent was not shown {each.not_shown:,} characters of the change to {each.source.name}."
        for each in changes
        if each.not_shown
    ]
    return "\n".join([*lines, *unknown(look)])


def unknown(look: Look) -> list[str]:
    return [
        f"Unknown: {each.name} could not be read. {each.trouble}" for each in look.sources if each.trouble
    ]
