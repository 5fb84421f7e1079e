"""Full-text search over reports, notes and decisions. The files are the truth; the index follows them."""

import re
from collections.abc import Iterator
from itertools import combinations, pairwise
from pathlib import Path

from msgspec import Struct

from pm.decisions.page import unescaped
from pm.job import Job
from pm.logbook import Logbook
from pm.text import one_line
from pm.workspace import Workspace

_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_MOST_RELATED = 3
_MOST_TOPIC_WORDS = 8
_TELLING = re.compile(
    r"\b(?!(?:about|after|all|and|any|are|but|can|each|every|for|from|has|have|into|its|make|not|one|our|"
    r"should|that|the|their|them|then|this|use|was|what|when|which|with|works?)\b)[^\W\d_]{3,}\b"
)


class Hit(Struct, frozen=True):
    file: str
    line: int
    date: str
    job: str
    title: str
    excerpt: str
    collection: str = ""  # QMD's; empty for a hit of our own index

    @property
    def is_decision(self) -> bool:
        return self.file.endswith("DECISIONS.md")

    def __str__(self) -> str:
        return f"{self.date} {self.title}: {self.excerpt}".strip()


def refresh(workspace: Workspace, logbook: Logbook) -> None:
    """Index the files that have changed, and forget those that are gone."""
    files = [path for path in (workspace.decisions, *workspace.nights.rglob("*.md")) if path.is_file()]
    with logbook.together():
        stamps = logbook.indexed_files()
        for path in files:
            name, stat = one_line(str(path.relative_to(workspace.root)), 1000), path.stat()
            if stamps.pop(name, None) != (stamp := f"{stat.st_mtime_ns} {stat.st_size}"):
                logbook.index(name, stamp, _passages(logbook, path))
        for name in stamps:
            logbook.unindex(name)


def search(logbook: Logbook, words: list[str], limit: int) -> list[Hit]:
    """The passages that hold every word, best first. No character is an operator."""
    terms = [_quoted(term) for word in words for term in word.split() if re.search(r"[^\W_]", term)]
    return _hits(logbook.passages(" ".join(terms), limit)) if terms else []


def related(logbook: Logbook, topic: str, *, repo: str, key: str) -> list[Hit]:
    """What other jobs in the same repository left that shares two or more words with `topic`."""
    pairs = combinations(map(_quoted, telling_words(topic)[:_MOST_TOPIC_WORDS]), 2)
    match = " OR ".join(f"({one} {other})" for one, other in pairs)
    hits = _hits(logbook.passages(match, 4 * _MOST_RELATED, repo, but_for=key)) if match else []
    best: dict[str, Hit] = {}
    for hit in hits:
        best.setdefault(hit.job, hit)
    return list(best.values())[:_MOST_RELATED]


def telling_words(topic: str) -> list[str]:
    return list(dict.fromkeys(_TELLING.findall(topic.lower())))


def _hits(rows: list[tuple[str, int, str, str, str, str]]) -> list[Hit]:
    return [
        Hit(path, line, date, key, one_line(title), one_line(text, 400))
        for path, line, date, key, title, text in rows
    ]


def _quoted(term: str) -> str:
    return '"' + one_line(term).replace('"', '""') + '"'


def _passages(logbook: Logbook, path: Path) -> Iterator[tuple[int, str, str, str, str, str]]:
    """Each section, with the job that its heading or its file names."""
    for line, section in _sections(path.read_text(encoding="utf-8-sig", errors="replace")):
        title, _, text = unescaped(section).partition("\n") if section.startswith("#") else ("", "", section)
        title = title.lstrip("# ").partition(" <!--")[0]
        date = found[0] if (found := _DATE.search(f"{path.name} {section}")) else ""
        names = [path.stem] if path.parent.name == "loops" else title.replace(",", " ").split()[:3]
        if text.strip():
            yield line, date, *_job(logbook, names, date), title, text


def _sections(text: str) -> Iterator[tuple[int, str]]:
    """A heading in an agent's fenced words is none: it could file them under another repository's job."""
    from markdown_it import MarkdownIt

    tokens, lines = MarkdownIt("zero").enable(["heading", "fence"]).parse(text), text.split("\n")
    headings = (t.map[0] for t in tokens if t.map and t.type == "heading_open" and len(t.markup) <= 3)
    for first, end in pairwise([0, *headings, len(lines)]):
        yield first + 1, "\n".join(lines[first:end])


def _job(logbook: Logbook, names: list[str], date: str) -> tuple[str, str]:
    found = {job.key: job.repo for job in logbook.find(Job, date=date, key=tuple(names))}
    return next(((name, found[name]) for name in names if name in found), ("", ""))
