"""An item's id: the one that it was written with, or a slug of its title."""

import re
import unicodedata
from collections import defaultdict

ID = r"(?:#|[A-Za-z]{1,12}(?:[-_][A-Za-z]{1,12})?[-_.]?)?\d{1,9}(?:\.\d{1,9}|-\d{1,9}(?![.\d]))*[a-z]?"
_LEADING = re.compile(
    r"(?P<tags>(?:\[(?:P\d?|US\d+)\]\s*)*+)(?P<open>\*\*|__|[*_`\[]|)(?P<word>(?i:task|step) )?"
    rf"(?P<id>{ID}|[A-Z](?=[.:)]|\*\*))(?P<stop>[.:)]?)(?P<close>\*\*|__|[*_`\]]|)(?P<late>[.:]?)"
    r"(?:\s+(?:[-–—:]\s+)?|$|(?=[\[(])|(?<=[*:]))"
)
_DIGIT = re.compile(r"\d")
_JARGON = re.compile(
    r"(?i)(?:utf|sha|iso|rfc|cve|gpt|aes|http|ipv|oauth|base|x)-?\d\d*+.*|\d{4}-\d\d.*|\d+[a-z]"
)


def family(name: str) -> str:
    """What the ids of one series share: `t` for T001 and T024.1, nothing for 1.2 and #3."""
    return _DIGIT.split(key(name), 1)[0]


def key(name: str) -> str:
    """The form in which ids are compared."""
    return name.casefold().removeprefix("#")


def slug(title: str) -> str:
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFC", title).casefold())
    return "-".join(words)[:48].rstrip("-") or "item"


def split_ids(titles: list[str]) -> list[tuple[str | None, str]]:
    """Each title's leading id and the rest of it.

    `S3 upload` and `404 page` begin like ids. So a doubtful one counts only where the file shows its
    series: by a member that is beyond doubt, by a number 1, or by three different members.
    """
    matches = [_leading(title) for title in titles]
    members = defaultdict(set)
    trusted = set()
    for match in filter(None, matches):
        series = family(match["id"])
        members[series].add(match["id"])
        if series not in trusted and (_beyond_doubt(match) or len(members[series]) > 2):
            trusted.add(series)
    return [
        (match["id"], _rest(match)) if match and family(match["id"]) in trusted else (None, title)
        for title, match in zip(titles, matches, strict=True)
    ]


def _leading(title: str) -> re.Match[str] | None:
    match = _LEADING.match(title)
    if not match or (match["open"] in ("[", "`") and not match["close"]):
        return None
    if match["open"] == "[" and (title.startswith("(", match.end("close")) or not _beyond_doubt(match)):
        return None
    marked = match["stop"] or match["close"] in ("**", "__")
    return None if _JARGON.fullmatch(match["id"]) and not marked and not _numbered_one(match) else match


def _beyond_doubt(match: re.Match[str]) -> bool:
    name = match["id"]
    if re.search(r"^[A-Z]+-\d|^[\d.]+\.\d|^#|(?<!\d)0\d", name):
        return True
    if match["open"] == "[":  # [US1] and [P0] are tags
        return False
    marked = match["stop"] or match["late"] or match["word"] or match["close"] in ("**", "__")
    starts_sentence = not match.string[match.end() : match.end() + 1].islower()
    return bool(
        marked or _numbered_one(match) or (starts_sentence and re.fullmatch(r"[A-Z]\d+|.*-\d+", name))
    )


def _numbered_one(match: re.Match[str]) -> bool:
    return bool(re.fullmatch(r"\D*1(\.\d+)*[a-z]?", match["id"]))


def _rest(match: re.Match[str]) -> str:
    rest = match.string[match.end() :]
    if match["open"] and not match["close"]:  # `**1.2 Importer**`: the emphasis ends further on
        rest = rest.replace(match["open"], "", 1)
    return match["tags"] + rest
