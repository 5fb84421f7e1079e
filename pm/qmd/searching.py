"""What to ask `qmd search`, and what its answer means."""

from collections.abc import Iterator
from itertools import pairwise

import msgspec

from pm.errors import CannotDo
from pm.qmd.folders import Collections
from pm.search import Hit, telling_words
from pm.text import one_line

_MOST_WORDS = 6


class _Found(msgspec.Struct):
    file: str  # qmd://COLLECTION/PATH
    line: int = 1
    title: str = ""
    snippet: str = ""


def query(words: list[str]) -> str:
    """Without QMD's operators: a leading dash would exclude a word, and quotes would make a phrase."""
    return " ".join(word.lstrip("-") for word in one_line(" ".join(words), 2000).replace('"', " ").split())


def queries_about(title: str, definition: str) -> list[str]:
    """QMD wants every word. So all of the title's are asked first, and then each two neighbours."""
    words = telling_words(title)
    words = (words if words[1:] else telling_words(f"{title} {definition}"))[:_MOST_WORDS]
    pairs = sorted(map(" ".join, pairwise(words)), key=len, reverse=True)
    return list(dict.fromkeys([" ".join(words), *pairs])) if words else []


def hits(answer: bytes, collections: Collections) -> Iterator[Hit]:
    """What `qmd search --json` printed, with each file's place on the disk."""
    try:
        found = msgspec.json.decode(answer.decode(errors="replace"), type=list[_Found])
    except msgspec.DecodeError:
        raise CannotDo("QMD's answer is not a list of results.", "Install QMD 2.8 or later.") from None
    for each in found:
        name, _, path = each.file.removeprefix("qmd://").partition("/")
        text = each.snippet.partition("\n")[2] if each.snippet.startswith("@@ ") else each.snippet
        if name in collections and "\0" not in path:
            file = str(collections[name].folder / path)
            yield Hit(file, each.line, "", "", one_line(each.title), one_line(text, 400), name)
