"""Lists one more repository in the charter, in the style that the charter already has."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import yaml
from msgspec.structs import replace

from pm.book import front_matter
from pm.book.charter import parse_charter
from pm.book.draft import Draft
from pm.book.schema import Repo
from pm.book.source import first_error
from pm.errors import NightError


def add_repo(charter: Draft, repo: Repo, root: Path) -> Draft:
    """Raises unless the result reads as the same charter with `repo` in it."""
    source = charter.source()
    before = parse_charter(source, root)
    if errors := [problem for problem in source.problems if problem.severity == "error"]:
        raise NightError(str(errors[0]), "Mend the charter first; nothing was changed.")
    dials = _dials(repo, root)
    for candidate in _candidates(charter, _scalar(repo.name), dials):
        source = candidate.source()
        after = parse_charter(source, root)
        others = tuple(each for each in after.repos if each != repo)
        if (
            repo in after.repos
            and replace(after, repos=others) == before
            and not first_error(source.problems)
        ):
            return candidate
    entry = "\n".join([f"  {_scalar(repo.name)}:", *(f"    {dial}" for dial in dials)])
    raise NightError(
        f"{charter.name} would not read back the same.", f"Add this under `repos:` yourself:\n{entry}"
    )


def _candidates(charter: Draft, name: str, dials: list[str]) -> Iterator[Draft]:
    lines = charter.source().lines
    mapping = [f"{name}:", *(f"  {dial}" for dial in dials)]
    first, last = front_matter.extent(lines) or (0, None)
    if last is None:
        yield charter.with_lines(["---", "repos:", *(f"  {line}" for line in mapping), "---"], 0)
        return
    top = front_matter.compose([""] * (first + 1) + lines[first + 1 : last])
    pairs = top.value if isinstance(top, yaml.MappingNode) else []
    key, listed = next(((key, value) for key, value in pairs if key.value == "repos"), (None, None))
    if key is None or listed is None:
        yield charter.with_lines(["repos:", *(f"  {line}" for line in mapping)], last)
    elif not listed.value and isinstance(listed, yaml.ScalarNode):
        yield charter.with_lines([f"  {line}" for line in mapping], key.start_mark.line + 1)
    elif isinstance(listed, yaml.CollectionNode) and not listed.flow_style:
        end = last if listed.end_mark.column else listed.end_mark.line
        while not lines[end - 1].strip() or lines[end - 1].startswith("#"):
            end -= 1
        entry = mapping if isinstance(listed, yaml.MappingNode) else [f"- name: {name}", *mapping[1:]]
        yield charter.with_lines([" " * listed.start_mark.column + line for line in entry], end)
    # A list in brackets cannot grow by whole lines; bullets in the body add to it.
    yield charter.with_lines(
        ["", "- repos:", f"  - name: {name}", *(f"    {dial}" for dial in dials)], len(lines)
    )


def _dials(repo: Repo, root: Path) -> list[str]:
    home = Path.home().resolve()
    if repo.path.is_relative_to(root):
        path = repo.path.relative_to(root)
    else:
        path = "~" / repo.path.relative_to(home) if repo.path.is_relative_to(home) else repo.path
    dials = {"path": str(path), "base": repo.base, "setup": repo.setup, "check": repo.check}
    return [f"{label}: {_scalar(value)}" for label, value in dials.items() if value]


def _scalar(text: str) -> str:
    plain = re.fullmatch(r"(?:[\w./]|~/)[\w ./=&~+-]*(?<! )", text) and text != "null"
    return text if plain else json.dumps(text, ensure_ascii=False)
