"""What a notes app stores and does not show: zero-width characters, colours and `%%` comments.

Each is overwritten with UNSEEN, which no file may hold, so that a position still fits the stored line.
"""

import re

UNSEEN = "\0"
# A joiner counts only where it joins nothing: emoji and Persian need theirs.
_INVISIBLE = re.compile(
    r"\x1b\[[0-9;]*[mK]|[\xad\u200b\u200e\u200f\u2060\ufeff]|(?<![^\x00-\x7f])[\u200c\u200d]+"
)
# Only at the start of a line's words: further on, a command may be searching for such a tag.
_COLOURED = re.compile(
    r"(?P<lead>(?:[\s\0>*+#-]|\d+[.)]|\[.\])*+)(?P<open><(?P<tag>span|font|mark)\b[^<>]*>)"
    r"(?P<words>.*?)(?P<close></(?P=tag)>)"
)
# Between quotes or inside a word, `%%` belongs to a command: `printf '%%'`, `${name%%.*}`.
_COMMENT = re.compile(
    r"""(?<!\w)(?:"[^"\n]*"|'[^'\n]*')|(?P<comment>(?<![^\s\0])%%.*?%%)|(?P<unclosed>^[ \t]*%%(?!.*?%%))""",
    re.DOTALL | re.MULTILINE,
)


def masked(line: str) -> str:
    line = _INVISIBLE.sub(lambda match: UNSEEN * len(match[0]), line)
    if "</" in line and (match := _COLOURED.match(line)):
        for tag in ("open", "close"):
            line = line[: match.start(tag)] + UNSEEN * len(match[tag]) + line[match.end(tag) :]
    return line


def shown(line: str) -> str:
    return masked(line).replace(UNSEEN, "")


def without_percent_comments(lines: list[str], prose: list[str]) -> tuple[list[str], int | None]:
    """`lines` with their comments masked, and the number of the line on which one is never closed.

    `prose` is the same lines at the same lengths, with nothing left to match in their code.
    """
    text, searched = "\n".join(lines), "\n".join(prose)
    kept, position, unclosed = [], 0, None
    for match in _COMMENT.finditer(searched):
        start, end = match.span()
        if match["unclosed"]:
            end, unclosed = len(text), text.count("\n", 0, start) + 1
        if match["comment"] or match["unclosed"]:
            kept += [text[position:start], re.sub(r"[^\n]", UNSEEN, text[start:end])]
            position = end
    return ("".join(kept) + text[position:]).split("\n"), unclosed
