"""A statement as a flat row of stages and the operators between them.

The grammar binds a redirect to the whole list before it, takes the words after a redirect for more
targets, and hangs the rest of a heredoc's line inside the heredoc. Reading the tree from left to right
and keeping only the order undoes all three.
"""

from __future__ import annotations

from fence.shell.grammar import source, unquoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tree_sitter import Node

_OPERATORS = {"&&": "&&", "||": "||", "|": "|", "|&": "|", "&": "&", ";": ";"}
_JOINS = ("list", "pipeline", "redirected_statement", "negated_command")
_SIMPLE = ("command", "declaration_command", "unset_command")
_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_WORDS = ("word", "string", "raw_string", "ansi_c_string", "concatenation", "number", "simple_expansion")


class Stage:
    """A simple command (`words`) or anything that holds commands (`body`), with its redirects."""

    def __init__(self, body: Node | None = None) -> None:
        self.body = body
        self.words: list[str] = []
        self.redirects: list[str] = []
        self.stdin: str | None = None
        self.expanded: list[Node] = []  # where substitutions may be
        self.then = ";"


def stages(statements: list[Node]) -> list[Stage]:
    row: list[Stage] = []
    pending = statements[::-1]  # a long list is a deep tree, so no recursion here
    while pending:
        node = pending.pop()
        if node.type in _JOINS:
            if node.children[0].type in _REDIRECTS:
                row.append(Stage())
            pending += node.children[::-1]
        elif node.type in _SIMPLE:
            row.append(Stage())
            _simple(node, row)
        elif row and node.type in _OPERATORS:
            row[-1].then = _OPERATORS[node.type]
        elif row and node.type in _REDIRECTS:
            pending += _redirect(node, row)[::-1]
        elif node.child_count:
            row.append(Stage(node))
    return row


def _simple(command: Node, row: list[Stage]) -> None:
    text, start, end = command.text or b"", command.start_byte, command.start_byte
    for child in command.children:
        if child.type in _REDIRECTS:
            _redirect(child, row)
        elif child.type == "variable_assignment" and not row[-1].words:
            row[-1].expanded.append(child)
        else:
            _word(child, row, continued=text[end - start : child.start_byte - start] == b"\\\n")
        end = child.end_byte


def _word(node: Node, row: list[Stage], *, continued: bool = False) -> None:
    word = unquoted(node)
    if source(node).startswith("\n"):  # the grammar joins a line that starts `\git` to the one above
        row.append(Stage())
        word = word.lstrip()
    stage = row[-1]
    stage.expanded.append(node)
    if continued and stage.words:
        stage.words[-1] += word
    else:
        stage.words.append(word)


def _redirect(node: Node, row: list[Stage]) -> list[Node]:
    """Give the redirect to the last stage, and return what else was on a heredoc's line."""
    stage, rest = row[-1], []
    if node.type == "file_redirect":
        operator = next((child.type for child in node.children if not child.is_named), "")
        words = node.children_by_field_name("destination")
        if words and not operator.endswith("-"):
            stage.expanded.append(words[0])
            target = unquoted(words.pop(0))
            if ">" in operator and not (operator == ">&" and target.rstrip("-").isdigit()):
                stage.redirects.append(target)
        for word in words:
            _word(word, row)
    elif node.type == "herestring_redirect":
        stage.stdin = unquoted(node.children[-1])
        stage.expanded.append(node)
    else:
        quoted = False
        for child in node.children:
            if child.type == "heredoc_start":
                quoted = any(mark in source(child) for mark in "'\"\\")
            elif child.type == "heredoc_body":
                stage.stdin = source(child)
                stage.expanded += [] if quoted else [child]
            elif child.type in _WORDS:
                _word(child, row)
            else:
                rest.append(child)
    return rest
