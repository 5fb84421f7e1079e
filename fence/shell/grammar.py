"""tree-sitter's bash grammar: loading it quickly, and turning its words into plain text."""

from __future__ import annotations

import re
import sys
from importlib.machinery import PathFinder
from time import thread_time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

    from tree_sitter import Node, Parser


def _binding(package: str) -> ModuleType:
    """A package's compiled half alone. Its `__init__` imports more than the guard's whole time allows."""
    name = f"{package}._binding"
    if name in sys.modules:
        return sys.modules[name]
    folder = PathFinder.find_spec(package)
    spec = folder and PathFinder.find_spec(name, folder.submodule_search_locations)
    if not (spec and spec.loader and (module := spec.loader.create_module(spec))):
        raise ImportError(f"{name} is not installed")
    spec.loader.exec_module(module)
    return module


_tree_sitter = _binding("tree_sitter")
_BASH = _tree_sitter.Language(_binding("tree_sitter_bash").language())


# The grammar joins a line that starts with a backslash to the line above. Blank space in front prevents that.
_LINE_START, _PADDED = "\n\\", "\n\v \v\\"
_CHUNK = 1024


class PastLimit(Exception):
    """The script is too much to read. The message says how."""


def encode(script: str) -> bytes:
    return script.replace(_LINE_START, _PADDED).encode(errors="replace") + b"\n"


def decode(text: bytes) -> str:
    return text.decode(errors="replace").replace(_PADDED, _LINE_START)


def parse(text: bytes, deadline: float) -> Node:
    """Some nonsense takes the grammar minutes, so its input ends when `thread_time` passes the deadline."""
    parsing = True

    def chunk(offset: int, _: object) -> bytes:
        return b"" if parsing and thread_time() > deadline else text[offset : offset + _CHUNK]

    parser: Parser = _tree_sitter.Parser(_BASH)
    root = parser.parse(chunk).root_node
    parsing = False  # nodes read their text through `chunk` too
    if thread_time() > deadline:
        raise PastLimit("it takes too long to parse")
    return root


def source(node: Node) -> str:
    return decode(node.text or b"")


def unquoted(node: Node) -> str:
    """The word as its program would get it, but for expansions, which stay as written."""
    if node.type in ("concatenation", "command_name"):
        return "".join(map(unquoted, node.children))
    text = source(node)
    if node.type == "raw_string":
        return text[1:-1]
    if node.type == "ansi_c_string":
        return re.sub(r"\\(x[0-9a-fA-F]{1,2}|[0-7]{1,3}|.)", _escape, text[2:-1])
    if node.type == "string":
        return re.sub(r'\\\n|\\([$`"\\])', r"\1", text[1:-1]) if "\\" in text else text[1:-1]
    if node.type == "word" and "\\" in text:
        return re.sub(r"\\\n|\\(.)", r"\1", text)
    return text


def _escape(match: re.Match[str]) -> str:
    code = match[1]
    if code[0] in "01234567":
        return chr(int(code, 8))
    if len(code) > 1:
        return chr(int(code[1:], 16))
    return {"n": "\n", "t": "\t", "\\": "\\", "'": "'", '"': '"'}.get(code, match[0])
