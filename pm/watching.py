"""The watch's records, and what an agent's reading of a change may become. A page's words stay material."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec import Struct

from pm.book.schema import Charter
from pm.inbox.items import Cause, Item
from pm.logbook import Logbook
from pm.text import gist, one_line

_SHORTEST_QUOTE = 12  # letters and digits: a word or two would be found on any page
_MOST_SHOWN = 20_000  # characters of what is new in one source, and a quarter of that of what is gone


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

    def passages(self) -> tuple[str, str]:
        """What is new, each passage with the line above it, and what is gone."""
        old, new = self.old.splitlines(), self.new.splitlines()
        steps = [step for step in difflib.SequenceMatcher(None, old, new).get_opcodes() if step[0] != "equal"]
        added = ["\n".join(new[max(0, first - 1) : end]) for *_, first, end in steps if end > first]
        gone = ["\n".join(old[first:end]) for _, first, end, *_ in steps if end > first]
        return _cut("\n[…]\n".join(added), _MOST_SHOWN), _cut("\n[…]\n".join(gone), _MOST_SHOWN // 4)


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
    """An item only if its quote is in the saved page. Nothing that the agent says can mark one safe."""
    change = changes[claim.source - 1] if 0 < claim.source <= len(changes) else None
    is_there, was_there = (
        _is_in(claim.quote, text) for text in ((change.new, change.old) if change else ("", ""))
    )
    news = News(
        title=one_line(claim.title, 120),
        why=one_line(claim.why, 400),
        quote=one_line(claim.quote, 400),
        source=change.source.name if change else "",
        repo=claim.repo if claim.repo in repos else repos[0],
        verified=is_there or was_there,
    )
    if not (change and news.verified):
        return news, None
    source, says = change.source, "says" if is_there else "no longer says"
    return news, Item(
        title=news.title,
        severity="warn" if claim.urgent else "info",
        evidence=f"{source.name} {says}: {news.quote}\nThe agent's view: {news.why}\n"
        f"Saved at {source.saved}, with the hash {source.hash}.",
        cause=Cause("watch", news.repo, f"{source.key} {gist(news.quote)}"),
        remedy="The repository is adapted to this news, as far as it applies.",
        is_work=True,
    )


def _is_in(quote: str, page: str) -> bool:
    """Only spacing may differ, since that comes from the page's layout."""
    return len(gist(quote)) >= _SHORTEST_QUOTE and "".join(quote.split()) in "".join(page.split())


def digest(look: Look, changed: Sequence[Source], news: Sequence[News]) -> str:
    lines = [f"{each.id} ({each.repo}): {each.title}" for each in news if each.verified]
    lines += [
        f"Unverified, since its quote is not on the page: {each.title}" for each in news if not each.verified
    ]
    lines = lines or ["Nothing that changed matters here." if changed else "No change was seen."]
    lines += [f"Changed: {each.name} ({each.hash[:8]})" for each in changed]
    return "\n".join([*lines, *unknown(look)])


def unknown(look: Look) -> list[str]:
    return [
        f"Unknown: {each.name} could not be read. {each.trouble}" for each in look.sources if each.trouble
    ]
