"""Adds one entry to a list of the charter, such as `accounts`, in the style that the charter already has."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal

import yaml
from msgspec.structs import replace

from pm.book import front_matter
from pm.book.charter import parse_charter, require_sound
from pm.book.draft import Draft
from pm.book.schema import Account, Repo
from pm.book.source import first_error
from pm.errors import NightError
from pm.files import from_home


def add_to_list(
    charter: Draft,
    under: Literal["accounts", "repos"],
    record: Account | Repo,
    dials: Mapping[str, str],
    root: Path,
) -> Draft:
    """`dials` is how `record` is written. Raises unless the result reads as the same charter with it."""
    source = charter.source()
    before = parse_charter(source, root)
    require_sound(source.problems)
    identity = record.__struct_fields__[0]
    name = _scalar(getattr(record, identity))
    lines = [f"  {label}: {_scalar(value)}" for label, value in dials.items() if value]
    for candidate in _candidates(charter, under, [f"{name}:", *lines], [f"- {identity}: {name}", *lines]):
        source = candidate.source()
        after = parse_charter(source, root)
        others = tuple(each for each in getattr(after, under) if each != record)
        added = record in getattr(after, under) and replace(after, **{under: others}) == before
        if added and not first_error(source.problems):
            return candidate
    entry = "\n".join(_indented([f"{name}:", *lines], 2))
    raise NightError(
        f"{charter.name} would not read back the same.", f"Add this under `{under}:` yourself:\n{entry}"
    )


def add_repo(charter: Draft, repo: Repo, root: Path) -> Draft:
    """Its path is written so that the book can be moved, or synced to another machine."""
    path = repo.path.relative_to(root) if repo.path.is_relative_to(root) else from_home(repo.path)
    dials = {"path": str(path), "base": repo.base, "setup": repo.setup, "check": repo.check}
    dials["format"] = repo.format
    return add_to_list(charter, "repos", repo, dials, root)


def _candidates(charter: Draft, under: str, as_key: list[str], as_item: list[str]) -> Iterator[Draft]:
    lines = charter.source().lines
    first, last = front_matter.extent(lines) or (0, None)
    if last is None:
        yield charter.with_lines(["---", f"{under}:", *_indented(as_key, 2), "---"], 0)
    else:
        top = front_matter.compose([""] * (first + 1) + lines[first + 1 : last])
        pairs = top.value if isinstance(top, yaml.MappingNode) else []
        key, listed = next(((key, value) for key, value in pairs if key.value == under), (None, None))
        if key is None or listed is None:
            yield charter.with_lines([f"{under}:", *_indented(as_key, 2)], last)
        elif not listed.value and isinstance(listed, yaml.ScalarNode):
            yield charter.with_lines(_indented(as_key, 2), key.start_mark.line + 1)
        elif isinstance(listed, yaml.CollectionNode) and not listed.flow_style:
            end = last if listed.end_mark.column else listed.end_mark.line
            while not lines[end - 1].strip() or lines[end - 1].startswith("#"):
                end -= 1
            entry = as_key if isinstance(listed, yaml.MappingNode) else as_item
            yield charter.with_lines(_indented(entry, listed.start_mark.column), end)
    # A list in brackets cannot grow by whole lines; bullets in the body add to it.
    yield charter.with_lines(["", f"- {under}:", *_indented(as_item, 2)], len(lines))


def _indented(lines: list[str], columns: int) -> list[str]:
    return [" " * columns + line for line in lines]


def _scalar(text: str) -> str:
    plain = re.fullmatch(r"(?:[\w./]|~/)[\w ./=&~+-]*(?<! )", text) and text != "null"
    return text if plain else json.dumps(text, ensure_ascii=False)
