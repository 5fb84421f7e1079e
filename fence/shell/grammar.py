"""tree-sitter's bash grammar: loading it quickly, and turning its words into plain text."""

from __future__ import annotations

import re
import sys
from importlib.machinery import PathFinder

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


def parse(script: str) -> Node:
    parser: Parser = _tree_sitter.Parser(_BASH)
    return parser.parse(script.encode(errors="replace")).root_node


def source(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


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
