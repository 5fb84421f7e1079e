"""YAML front matter as settings. Nodes are composed, never loaded: `1.10`, `22:00` and `off` stay text."""

import json
import re
from functools import lru_cache
from itertools import accumulate, count

import yaml

from pm.book.source import MAX_DEPTH, Setting, Source

MAX_CHARACTERS = 2**16
MAX_NODES = 10_000
_BACKTICKED = re.compile(r"^(\s*[\w -]+:\s+)(`.*`)(?=\s*$|\s+#)")


class _TooLarge(Exception):
    pass


def extent(lines: list[str]) -> tuple[int, int | None] | None:
    """The indexes of the two `---` lines; the second is None if it is missing."""
    first = next((index for index, line in enumerate(lines) if line.strip()), 0)
    if lines[first].strip() != "---":
        return None
    return first, next((i for i in range(first + 1, len(lines)) if lines[i].rstrip() in ("---", "...")), None)


def split(source: Source) -> tuple[list[Setting], list[str]]:
    """The front matter's settings, and the file's lines with those of the front matter left blank."""
    lines = source.lines
    if not (found := extent(lines)):
        return [], lines
    first, last = found
    if last is None:
        source.error(first + 1, "The front matter never ends. Close it with a line of `---`.")
        return [], [""]
    matter, body = [""] * (first + 1) + lines[first + 1 : last], [""] * (last + 1) + lines[last + 1 :]
    return _settings(matter, source), body


def compose(lines: list[str]) -> yaml.Node | None:
    # YAML forbids a value that starts with a backtick, but that is how commands are written everywhere else.
    mended = (_BACKTICKED.sub(lambda m: m[1] + json.dumps(m[2], ensure_ascii=False), line) for line in lines)
    return _composed("\n".join(mended))


@lru_cache(4)  # each stage reads the book anew, and this is most of that work
def _composed(text: str) -> yaml.Node | None:
    node: yaml.Node | None = yaml.compose(text, yaml.BaseLoader)
    return node


def _settings(lines: list[str], source: Source) -> list[Setting]:
    nodes = count()

    def convert(label: str, line: int, node: yaml.Node, depth: int) -> Setting:
        if depth > MAX_DEPTH or next(nodes) > MAX_NODES:  # aliases count each time that they are used
            raise _TooLarge
        if isinstance(node, yaml.ScalarNode):
            return Setting(label, _text(node), line, quoted=bool(node.style), yaml=True)
        if isinstance(node, yaml.SequenceNode):
            items = [convert("", item.start_mark.line + 1, item, depth + 1) for item in node.value]
            return Setting(label, "", line, items)
        pairs = []
        for key, value in node.value:
            name = key.value if isinstance(key.value, str) else "?"
            pairs.append(convert(name, key.start_mark.line + 1, value, depth + 1))
        own = {pair.label for pair in pairs}
        merged = [
            each for pair in pairs if pair.label == "<<" for each in pair.children if each.label not in own
        ]
        return Setting(label, "", line, [pair for pair in pairs if pair.label != "<<"] + merged)

    try:
        # Counted first, because YAML's scanner takes quadratic time over open brackets.
        brackets = accumulate(1 if each in "[{" else -1 for each in re.findall(r"[][{}]", "".join(lines)))
        if sum(map(len, lines)) > MAX_CHARACTERS or max(brackets, default=0) > MAX_DEPTH:
            raise _TooLarge
        root = compose(lines)
        top = convert("", root.start_mark.line + 1, root, 0) if root else Setting("", "", 1)
    except (_TooLarge, RecursionError):
        source.error(1, "The front matter is too large or too deeply nested. Write each dial once, plainly.")
        return []
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        _explain(error, lines, source)
        return []
    settings = []
    for child in top.children or [top]:
        settings += [child] if child.label else child.children
        if child.text and not child.label:
            source.error(child.line, "Front matter holds only dials. Write `key: value`, with the space.")
    return settings


def _text(node: yaml.ScalarNode) -> str:
    text: str = node.value
    if node.style:
        return text.strip()
    if text in ("~", "null"):
        return ""
    # YAML ends a plain value at ` #` even between a command's quotes.
    mark = node.end_mark
    rest = (getattr(mark, "buffer", "") or "")[getattr(mark, "pointer", 0) :].split("\n")[0].rstrip("\0")
    return text + rest if rest.lstrip().startswith("#") and re.search("[\"']", text) else text


def _explain(error: Exception, lines: list[str], source: Source) -> None:
    """Never quotes the line, which may hold a token."""
    mark = getattr(error, "problem_mark", None)
    if isinstance(error, yaml.scanner.ScannerError):
        mark = error.context_mark or mark
    line = min(mark.line + 1, len(lines)) if mark else 1
    fix = (
        "Indent with spaces, not tabs."
        if "\t" in lines[line - 1]
        else "Check the indent and the space after `:`. Quote a value that holds `: ` or starts with `*`."
    )
    cause = getattr(error, "problem", None) or "it holds a character that YAML forbids"
    source.error(line, f"The front matter is not YAML: {cause}. {fix}")
