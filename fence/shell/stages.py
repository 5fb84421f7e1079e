"""A statement as a flat row of stages and the operators between them.

The grammar binds a redirect to the whole list before it, and takes the words after a redirect for more
targets. Reading the tree from left to right and keeping only the order undoes both.
"""

from __future__ import annotations

from fence.shell.grammar import unquoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tree_sitter import Node

_OPERATORS = {"&&": "&&", "||": "||", "|": "|", "|&": "|", "&": "&", ";": ";"}
_JOINS = ("list", "pipeline", "redirected_statement", "negated_command")
_SIMPLE = ("command", "declaration_command", "unset_command")
_REDIRECTS = ("file_redirect", "herestring_redirect")


class Stage:
    """A simple command (`words`) or anything that holds commands (`body`), with its redirects."""

    def __init__(self, body: Node | None = None) -> None:
        self.body = body
        self.words: list[str] = []
        self.redirects: list[str] = []
        self.inputs: list[str] = []
        self.here_string: str | None = None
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
            _simple(node, row[-1])
        elif row and node.type in _OPERATORS:
            row[-1].then = _OPERATORS[node.type]
        elif row and node.type in _REDIRECTS:
            _redirect(node, row[-1])
        elif node.child_count:
            row.append(Stage(node))
    return row


def _simple(command: Node, stage: Stage) -> None:
    text, start, end = command.text or b"", command.start_byte, command.start_byte
    for child in command.children:
        if child.type in _REDIRECTS:
            _redirect(child, stage)
        elif child.type == "subshell":  # `time (…)`
            stage.body = child
        elif child.type == "variable_assignment" and not stage.words:
            stage.expanded.append(child)
        else:
            _word(child, stage, continued=text[end - start : child.start_byte - start] == b"\\\n")
        end = child.end_byte


def _word(node: Node, stage: Stage, *, continued: bool = False) -> None:
    word = unquoted(node)
    stage.expanded.append(node)
    if continued and stage.words:
        stage.words[-1] += word
    else:
        stage.words.append(word)


def _redirect(node: Node, stage: Stage) -> None:
    if node.type == "herestring_redirect":
        stage.here_string = unquoted(node.children[-1])
        stage.expanded.append(node)
        return
    operator = next((child.type for child in node.children if not child.is_named), "")
    words = node.children_by_field_name("destination")
    if words and not operator.endswith("-"):
        stage.expanded.append(words[0])
        target = unquoted(words.pop(0))
        if operator == "<":
            stage.inputs.append(target)
        elif ">" in operator and not (operator == ">&" and target.rstrip("-").isdigit()):
            stage.redirects.append(target)
    for word in words:
        _word(word, stage)
