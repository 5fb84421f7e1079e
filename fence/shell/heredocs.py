"""Heredocs, lifted out of a script before it is read.

The grammar knows where one starts, but fails on everyday lines such as `python - <<EOF 2>&1 | tail`, and
ends a body at any line that begins with its name. So each becomes a plain `< name`, with its body aside.
"""

from __future__ import annotations

import re

from fence.shell import grammar

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from tree_sitter import Node

MAX_HEREDOCS = 200

_START = rb"""(?<!<)<<(-?)[ \t]*((?:'[^'\n]*'|"[^"\n]*"|\\.|[^\s;&|<>()'"\\])+)"""


class Heredoc:
    def __init__(self, body: str, *, quoted: bool) -> None:
        self.body = body
        self.quoted = quoted

    def substitutions(self) -> Iterator[str]:
        """Each `$(…)` and backquoted command that a shell would run while it reads the body."""
        if self.quoted:
            return
        start = depth = 0
        for mark in re.finditer(r"\\.|`[^`]*`|\$\(|[()]", self.body):
            if depth:
                depth += {"$(": 1, "(": 1, ")": -1}.get(mark[0], 0)
                if not depth:
                    yield self.body[start : mark.end()]
            elif mark[0] == "$(":
                start, depth = mark.start(), 1
            elif mark[0].startswith("`"):
                yield mark[0]
        if depth:
            yield self.body[start:]


def parse(script: str, lifted: dict[str, Heredoc], deadline: float) -> Node:
    """The script's tree, with its heredocs moved into `lifted` under the names that stand for them."""
    text = grammar.encode(script)
    root = grammar.parse(text, deadline)
    position = 0
    while b"<<" in text and (start := re.compile(_START).search(text, position)):
        position = start.start() + 2
        if not _opens_heredoc(root.descendant_for_byte_range(start.start(), position)):
            continue
        if len(lifted) == MAX_HEREDOCS:
            raise grammar.PastLimit(f"it has more than {MAX_HEREDOCS} heredocs")
        name = f"…heredoc{len(lifted)}"
        text, lifted[name] = _lift(text, start, name)
        root = grammar.parse(text, deadline)
    return root


def _opens_heredoc(token: Node | None) -> bool:
    """Rather than being quoted text, a comment or a shift in arithmetic."""
    if not (token and token.parent):
        return False
    return token.type in ("<<", "<<-") and token.parent.type != "binary_expression"


def _lift(text: bytes, start: re.Match[bytes], name: str) -> tuple[bytes, Heredoc]:
    delimiter = re.sub(rb"""['"\\]""", b"", start[2])
    indent = rb"\t*" if start[1] else b""
    line, *below = re.split(rb"(?<!\\)\n", text[start.end() :], maxsplit=1)
    body, *rest = re.split(rb"(?m)^" + indent + re.escape(delimiter) + rb"\r?$", b"".join(below), maxsplit=1)
    heredoc = Heredoc(grammar.decode(b"\n" + body)[1:], quoted=delimiter != start[2])
    return b"".join([text[: start.start()], f"< {name}".encode(), line, *rest]), heredoc
