"""The limits that an order may set on its work, beyond its check. Each gives its objection, or None."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from msgspec.structs import replace

from fence.globs import matching
from health.results.record import Run
from health.results.verdict import twin
from health.scorers.asked import Asked
from health.scorers.patch import DiffLine, FileDiff, Hunk
from health.scorers.suites import blocks, holds_tests
from health.scorers.weakening import TEST_SKIPPED, weakened_tests
from pm.text import code, gist, plural

_MARKDOWN = ("*.md", "*.mdx", "*.markdown")


def too_many_lines(files: Sequence[FileDiff], most: int) -> str | None:
    changed = sum(len(file.changed(sign)) for file in files for sign in "+-")
    return f"It changes {changed:,} lines, and its order allows {most:,}." if changed > most else None


def changed_section(path: str, texts: Callable[[], tuple[str, str]], frozen: Sequence[str]) -> str | None:
    """`texts` gives the file before and after. Adding a section of a frozen name changes it too."""
    for entry in frozen:
        file, _, heading = entry.partition("#") if "#" in entry else ("", "", entry)
        if matching([file.strip()] if file.strip() else _MARKDOWN, path):
            before, after = (_under(heading, text) for text in texts())
            if before != after:
                return f"It changes the section {code(heading.strip('# '))} of {path}, which is frozen."
    return None


def _under(name: str, text: str) -> list[str]:
    """Each section whose heading has that name in it, with its subsections."""
    from markdown_it import MarkdownIt

    tokens, lines = MarkdownIt().parse(text), text.split("\n")
    headings = [
        (token.map[0], token.tag, title.content)
        for token, title in pairwise(tokens)
        if token.type == "heading_open" and token.map and not token.level
    ]
    sections = []
    for first, level, title in headings:
        if gist(title) == gist(name) or _words(name) in _words(title):
            end = next((line for line, other, _ in headings if line > first and other <= level), len(lines))
            sections.append("\n".join(lines[first:end]).strip())
    return sections


def _words(text: str) -> str:
    return " ".join(["", *re.findall(r"[^\W_]+", text.casefold()), ""])


def with_its_lines(file: FileDiff, read: Callable[[str], str]) -> FileDiff:
    """A diff has no line of a file that is only renamed, though its name decides whether its tests run."""
    if file.hunks or holds_tests(file.old_path) == holds_tests(file.path):
        return file
    return replace(file, hunks=[Hunk("", [DiffLine(" ", line) for line in read(file.path).splitlines()])])


def fewer_tests(files: list[FileDiff], before: Sequence[Run], after: Sequence[Run]) -> str | None:
    """By the runner's own count and by the diff, since a check may count nothing."""
    for run in after:
        old = earlier.results.ran if (earlier := twin(run, before)) and earlier.results else 0
        if (new := run.results.ran if run.results else 0) < old:
            return f"{code(run.check.command)} ran {plural(old, 'test')} before the work, and {new} with it."
    old, new = (sum(bool(each.name) for file in files for each in blocks(file, sign)) for sign in "-+")
    if new < old:
        return f"It leaves {plural(old - new, 'test')} fewer than there were."
    skips = (each for each in weakened_tests(files, Asked("")) if each.rule == TEST_SKIPPED.name)
    return next((f"It leaves fewer tests running. {each.message}" for each in skips), None)
