"""A diff's rows as code in colour."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import Any

from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Token, is_token_subtype

from health.page.diff import DiffRow
from pm.text import printable

_CLASSES = {Token.Comment: "c", Token.Keyword: "k", Token.String: "s", Token.Number: "n"}
_CLASSES |= dict.fromkeys((Token.Name.Function, Token.Name.Class, Token.Name.Tag), "f")
_LONGEST_LINE = 500  # a lexer can take minutes over one minified line


def coloured(name: str, rows: Sequence[DiffRow]) -> list[Markup]:
    """Each side of each hunk is read as one text, so that a string or a comment can span lines."""
    texts = [printable(row.text) for row in rows]
    found = list(map(escape, texts))
    if not (kind := find_lexer_class_for_filename(name)):
        return found
    lexer = kind(stripnl=False)
    for _, group in groupby(range(len(rows)), lambda n: rows[n].kind == "hunk"):
        hunk = [n for n in group if len(texts[n]) <= _LONGEST_LINE]
        for changed in ("del", "add"):
            side = [n for n in hunk if rows[n].kind in (changed, "same")]
            for n, pieces in zip(side, _lines(lexer, [texts[n] for n in side]), strict=False):
                if "".join(text for _, text in pieces) == texts[n]:  # some lexers drop or change text
                    found[n] = Markup("".join(_span(*piece) for piece in pieces))
    return found


def _lines(lexer: Lexer, texts: list[str]) -> Iterator[list[tuple[str, str]]]:
    line: list[tuple[str, str]] = []
    for token, text in lexer.get_tokens("".join(f"{text}\n" for text in texts)):
        colour = _colour(token)
        *ends, rest = text.split("\n")
        for end in ends:
            yield [*line, (colour, end)]
            line = []
        line.append((colour, rest))


@cache
def _colour(token: Any) -> str:
    return next((name for kind, name in _CLASSES.items() if is_token_subtype(token, kind)), "")


def _span(colour: str, text: str) -> str:
    return f'<span class="{colour}">{escape(text)}</span>' if colour and text else str(escape(text))
