"""Decision records: one markdown file each, whose front matter names the older records that it changes.

Every YAML value is read as the text that was typed, so the ids `1.10` and `0012` stay as they are.
"""

import datetime
import re
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from graph.markdown import front_matter, scan
from graph.problems import MAX_FRONT_MATTER, LineProblem, PlanError, past_limit
from graph.source import read_file

RELATIONS = ("supersedes", "amends", "implements")
BACKWARDS = dict(zip(("superseded_by", "amended_by", "implemented_by"), RELATIONS, strict=True))
_KEYS = ("id", "date", "title", "status", "topics", *RELATIONS, *BACKWARDS)
_NOTHING = ("", "~", "null", "none", "-", "n/a")


@dataclass(frozen=True)
class Link:
    relation: str
    target: str
    line: int


@dataclass
class DecisionRecord:
    id: str
    date: datetime.date
    title: str
    status: str  # lower case; empty where the record has none
    topics: list[str]
    path: Path
    line: int  # of its id
    links: list[Link]
    back_links: list[Link]  # `superseded_by` and the like, which make no edge


def read_record(path: Path) -> DecisionRecord | None:
    """None for a file without front matter. Raises PlanError with all that is wrong in it."""
    text = read_file(path)
    if (matter := front_matter(text)) is None:
        return None
    values, lines, problems = _values(matter)
    for name in ("id", "date"):
        if len(values.get(name, ())) != 1:
            example = "id: D-7" if name == "id" else "date: 2026-03-31"
            problems.append(
                LineProblem(lines.get(name, 1), f"a record needs one {name}. Write it like {example}.")
            )
    try:
        date = datetime.datetime.fromisoformat(values["date"][0]).date() if values.get("date") else None
    except ValueError:
        date = None
        problems.append(
            LineProblem(lines["date"], f"{values['date'][0]!r} is no date. Write it like 2026-03-31.")
        )
    if problems or not date:
        raise PlanError(problems)

    def listed(name: str) -> list[str]:
        parts = (part.strip() for value in values.get(name, ()) for part in value.split(","))
        return list(dict.fromkeys(filter(None, parts)))

    titles = values.get("title") or [line.text for line in scan(text).lines if line.kind == "heading"]
    return DecisionRecord(
        id=values["id"][0],
        date=date,
        title=titles[0] if titles else path.stem,
        status=" ".join(values.get("status", ())).lower(),
        topics=listed("topics"),
        path=path,
        line=lines["id"],
        links=[Link(name, target, lines[name]) for name in RELATIONS for target in listed(name)],
        back_links=[Link(BACKWARDS[name], each, lines[name]) for name in BACKWARDS for each in listed(name)],
    )


def _values(matter: str) -> tuple[dict[str, list[str]], dict[str, int], list[LineProblem]]:
    """Each known key's values and line. Other keys are the team's own, unless they misspell an edge."""
    import yaml

    if len(matter) > MAX_FRONT_MATTER:
        raise past_limit(1, MAX_FRONT_MATTER, "characters of front matter", "Move text into the body.")
    try:
        root = yaml.compose(matter.expandtabs(2), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark, cause = getattr(error, "problem_mark", None), getattr(error, "problem", "it cannot be read")
        message = f"the front matter is not YAML: {cause}. Put quotes around a value that holds a colon."
        raise PlanError.at(mark.line + 1 if mark else 1, message) from None
    values: dict[str, list[str]] = {}
    lines, problems = {}, []
    for key, node in root.value if isinstance(root, yaml.MappingNode) else ():
        line = key.start_mark.line + 1
        name = re.sub("[ -]", "_", key.value.lower()) if isinstance(key, yaml.ScalarNode) else ""
        name = "topics" if name == "topic" else name
        parts = node.value if isinstance(node, yaml.SequenceNode) else [node]
        if name not in _KEYS:
            if near := get_close_matches(name, RELATIONS, n=1, cutoff=0.85):
                problems.append(LineProblem(line, f"unknown key {name}. Did you mean {near[0]}?"))
        elif name in values:
            problems.append(
                LineProblem(line, f"{name} is given twice. Keep one, with a list if it has several.")
            )
        elif not all(isinstance(part, yaml.ScalarNode) for part in parts):
            problems.append(LineProblem(line, f"{name} must be a word or a list of words."))
        else:
            values[name] = [part.value.strip() for part in parts if part.value.lower() not in _NOTHING]
            lines[name] = line
    return values, lines, problems
