"""What is read out of an issue's text, which anybody may have written."""

import re
import unicodedata

from pm.text import one_line, printable

_CODE = r"^ {0,3}(?P<fence>`{3,}+|~{3,}+)[^`\n]*\n(?s:.*?)(?:^ {0,3}(?P=fence)|\Z)|(?<![\\`])`[^`\n]+`"
_HIDDEN = re.compile(
    rf"(?P<code>{_CODE})|<!--(?s:.*?)(?:-->|\Z)|^ {{0,3}}\[[^\]\n]+\]: *(?:#|<>).*", re.MULTILINE
)
_REF = r"(?:[\w.-]{1,100}/[\w.-]{1,100})?#\d{1,9}\b|(?-i:[A-Z][A-Z0-9]{0,9})-\d{1,9}\b"
_BLOCKED_BY = re.compile(
    rf"{_CODE}|~~[^~\n]+~~|\b(?:blocked[ -]by|depends on)[*_:\s-]*+"
    rf"(?P<refs>(?:(?:{_REF})(?:[,&\s*-]|and\b)*+)+)",
    re.IGNORECASE | re.MULTILINE,
)
_LINKS = (
    (re.compile(r"<?https?://\S{1,300}?/([\w.-]+/[\w.-]+)/(?:issues|pulls?)/(\d+)[\w/#-]*>?"), r"\1#\2"),
    (re.compile(r"<?https://linear\.app/[\w-]+/issue/(\w+-\d+)[\w/#-]*>?"), r"\1"),
)
_QUOTE = re.compile(rf"^ {{0,3}}>.*\n?|(?P<code>{_CODE})", re.MULTILINE)
_JOINERS = "\u200c\u200d"


def visible(text: str) -> str:
    """Without what the forge's page hides, since whoever set the label has not read that."""
    shown = _HIDDEN.sub(lambda found: found["code"] or "", re.sub(r"\r\n?", "\n", text))
    return printable("".join(c for c in shown if c in _JOINERS or unicodedata.category(c) != "Cf")).strip()


def own_words(text: str) -> str:
    """Of a comment: without what it quotes, which may be anybody's."""
    return _QUOTE.sub(lambda found: found["code"] or "", visible(text)).strip()


def blockers_in(text: str) -> list[str]:
    """The refs and links after "blocked by" or "depends on", as refs."""
    text = visible(text)
    for link, ref in _LINKS:
        text = link.sub(ref, text)
    lists = (found["refs"] or "" for found in _BLOCKED_BY.finditer(text))
    return list(dict.fromkeys(ref for refs in lists for ref in re.findall(_REF, refs)))


def harmless_title(title: str) -> str:
    """It may end up in a commit, where a stranger's must mention nobody, close nothing and skip no CI."""
    plain = re.sub(r"\w+://\S+|[#@\[\]<>`*]", "", visible(title.replace("<!--", "")))
    return one_line(re.sub(r"(?<=[A-Za-z])-(?=\d)", " ", plain), 100)
