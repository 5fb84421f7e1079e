"""What a notes app stores and does not show: zero-width characters, colours and `%%` comments.

Each is overwritten with UNSEEN, which no file may hold, so that a position still fits the stored line.
"""

import re

from graph.problems import LineProblem

UNSEEN = "\0"
# A joiner counts only where it joins nothing: emoji and Persian need theirs.
_NO_WIDTH = r"\xad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff"
_INVISIBLE = re.compile(
    rf"\x1b\[[0-9;:]*[mK]|\x1b\(B|(?<![^\x00-\x7f])[{_NO_WIDTH}\u200c\u200d\ufe0f]+(?!\u20e3)|[{_NO_WIDTH}]"
)
# Only at the start of a line's words: further on, a command may be searching for such a tag.
_COLOURED = re.compile(
    r"(?P<lead>(?:[\s\0>*+#-]|\d+[.)]|\[.\])*+)(?P<open><(?P<tag>span|font|mark|u|b|strong)\b[^<>]*>|==(?=\w))"
    r"(?P<words>.*?)(?P<close>(?(tag)</(?P=tag)>|(?<=\S)==))"
)
# Between quotes or inside a word, `%%` belongs to a command: `printf '%%'`, `${name%%.*}`.
_COMMENT = re.compile(
    r"""(?<!\w)(?:"[^"\n]*"|'[^'\n]*')|(?P<comment>(?<![^\s\0])%%.*?%%)|(?P<unclosed>^[ \t]*%%(?!.*?%%))""",
    re.DOTALL | re.MULTILINE,
)
_WORD_THEN_BOX = re.compile(r"(?<=[^\n])%%\w.*?\n[ \t]*[-*+] \[ \]", re.DOTALL)  # as in `Mend %%time`


def masked(line: str) -> str:
    line = _INVISIBLE.sub(lambda match: UNSEEN * len(match[0]), line)
    if ("</" in line or "==" in line) and (match := _COLOURED.match(line)):
        for tag in ("open", "close"):
            line = line[: match.start(tag)] + UNSEEN * len(match[tag]) + line[match.end(tag) :]
    return line


def shown(line: str) -> str:
    return masked(line).replace(UNSEEN, "")


def without_percent_comments(lines: list[str], prose: list[str]) -> tuple[list[str], list[LineProblem]]:
    """`lines` with their comments masked, and a warning for each that may hide more than was meant.

    `prose` is the same lines at the same lengths, with nothing left to match in their code.
    """
    text, searched = "\n".join(lines), "\n".join(prose)
    kept, position, doubts = [], 0, []
    for match in _COMMENT.finditer(searched):
        start, end = match.span()
        if match["unclosed"]:
            end = len(text)
            doubts.append((start, "this comment is never closed, so it hides what follows. End it with %%."))
        elif match["comment"] and (box := _WORD_THEN_BOX.match(searched, start, end)):
            hidden = text.count("\n", 0, box.end()) + 1
            doubts.append(
                (start, f"this %% starts a comment that hides line {hidden}. Put code in backticks.")
            )
        if match["comment"] or match["unclosed"]:
            kept += [text[position:start], re.sub(r"[^\n]", UNSEEN, text[start:end])]
            position = end
    warnings = [LineProblem(text.count("\n", 0, start) + 1, message) for start, message in doubts]
    return ("".join(kept) + text[position:]).split("\n"), warnings
