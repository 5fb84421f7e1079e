"""One side of a diff as source code, in which a rule can tell code from strings and comments."""

import re
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from health.scorers.patch import DiffLine, FileDiff

_QUOTED = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_TRIPLE = r'''"""(?:\\.|[^\\])*?"""|\'\'\'(?:\\.|[^\\])*?\'\'\''''
_SLASHED = r"//[^\n]*|/\*.*?\*/"
_HASHED = r"#[^\n]*"
_REGEX = r"(?<=[(,=:~ ])/(?![ /*>=])(?:\\.|[^/\\\n])+/"
_HEREDOC = r"""<<[~-]?["']?(?P<end>[A-Z_]{2,})\b.*?^\s*(?P=end)$"""
# By a file's suffix: its comments, and its strings.
_SYNTAX = {
    "py": (_HASHED, f"{_TRIPLE}|{_QUOTED}"),
    "rb": (rf"{_HASHED}|^=begin.*?^=end", f"{_HEREDOC}|{_QUOTED}|{_REGEX}"),
    "go": (_SLASHED, f"`[^`]*`|{_QUOTED}"),
    "rs": (_SLASHED, r"""\bb?r(?P<end>#*)".*?"(?P=end)|"(?:\\.|[^"\\])*"|'\\?.'"""),
    "js jsx mjs cjs ts tsx mts cts": (_SLASHED, rf"`(?:\\.|[^`\\])*`|{_QUOTED}|{_REGEX}"),
    "java kt cs swift php dart c cc cpp": (_SLASHED, f"{_TRIPLE}|{_QUOTED}"),
}
_INERT = {
    suffix: f"(?P<comment>{comments})|{strings}"
    for suffixes, (comments, strings) in _SYNTAX.items()
    for suffix in suffixes.split()
}


class Line(NamedTuple):
    sign: str  # "+", "-" or " "
    text: str
    code: str  # as long as `text`, with spaces for each comment and quotation marks for each string
    continues: bool  # it starts inside a string or a comment


_AnyLine = TypeVar("_AnyLine", DiffLine, Line)


def is_source(path: str) -> bool:
    return path.rpartition(".")[2] in _INERT


def source(file: FileDiff, sign: str) -> list[Line]:
    lines = file.side(sign)
    text = "\n".join(line.text for line in lines)
    if inert := _INERT.get((file.path if sign == "+" else file.old_path).rpartition(".")[2]):
        text = re.sub(inert, _blank, text, flags=re.DOTALL | re.MULTILINE)
    return [
        Line(line.sign, line.text, code.lstrip("\r"), code.startswith("\r"))
        for line, code in zip(lines, text.split("\n"), strict=False)
    ]


def _blank(found: re.Match[str]) -> str:
    """A carriage return marks each line that it runs on into."""
    filler = " " if found["comment"] else '"'
    return "\n\r".join(filler * len(part) for part in found[0].split("\n"))


def indent(text: str) -> int:
    return len(text) - len(text.lstrip())


def enclosing(lines: Sequence[_AnyLine], at: int) -> list[_AnyLine]:
    """The lines that open the blocks around the one `at`, innermost first, by their indentation."""
    found = [lines[at]]
    for line in reversed(lines[:at]):
        if line.text.strip() and indent(line.text) < indent(found[-1].text):
            found.append(line)
    return found[1:]


def body(lines: Sequence[Line], at: int) -> list[Line]:
    """The lines below the one `at` that are indented further."""
    found = []
    for line in lines[at + 1 :]:
        if line.text.strip() and not line.continues and indent(line.text) <= indent(lines[at].text):
            break
        found.append(line)
    return found
