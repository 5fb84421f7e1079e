"""Reads pm/CHARTER.md: dials from front matter and from bullets, and the prose around them.

`read_charter` never raises on bad content: it returns whatever could be read, with the problems.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from pm.book import front_matter, lists, outline, repos, values
from pm.book.dials import find, nearest, specs, squeezed
from pm.book.form import Form, is_sentence
from pm.book.schema import Charter, Problem, Repo
from pm.book.source import Setting, Source, first_error
from pm.errors import NightError
from pm.workspace import Workspace

MAX_DIALS = 1000
_NO_REPOSITORY = (
    "The charter lists no repository, so orders work on the workspace's own. "
    "Name the one that you mean, even if it is this one: `night init --repo PATH`."
)
_PAUSED = re.compile(r"paus|stop|suspend|parked|(?:on )?hold|off\b|inactive|disabled")
_SECRET = re.compile(r"(?:notify|ping.?url)\W{0,4}[:=|].{0,200}://", re.IGNORECASE)
_PAUSED_HEADING = re.compile(r"\W*(?:status\W+paused\b|paused\W*$)", re.IGNORECASE)
_RUNNING = re.compile(r"active|running|live|on\b|ok\b|enabled|$")


def read_charter(workspace: Workspace) -> tuple[Charter, list[Problem]]:
    source = Source.read(workspace.charter, workspace.root)
    if not source.problems and not workspace.charter.exists():
        source.error(1, "There is no charter. Run `night init`.")
    charter = parse_charter(source, workspace.root)
    found = repos.complete(charter.repos, workspace.root)
    if not found and not first_error(source.problems):
        source.warn(1, _NO_REPOSITORY)
    charter = replace(charter, repos=found or (Repo(name=workspace.root.name, path=workspace.root),))
    return charter, sorted(source.problems, key=lambda problem: problem.line)


def parse_charter(source: Source, root: Path) -> Charter:
    """What the text says, so with only the repositories that it lists."""
    front, body = front_matter.split(source)
    page = outline.read(body, source)
    bullets = list(dials_among(page.settings, page.lines))
    if len(front + bullets) > MAX_DIALS:
        source.error(1, f"There are more than {MAX_DIALS:,} dials. Write each one once.")
        return Charter()
    form = Form(specs(Charter), source)
    listed: dict[str, list[Setting]] = {"repos": [], "accounts": []}
    paused = any(_PAUSED_HEADING.match(heading.text) for heading in page.headings)
    for setting in front + bullets:
        spec = find(setting.label, form.specs)
        if spec and spec.record:
            listed[spec.name].append(setting)
        elif squeezed(setting.label) == "status":
            paused |= _says_paused(setting, source)
        elif not form.take(setting):
            _reject(setting, form)
    taken = {setting.line for setting in outline.flattened(bullets)}
    form.reject_strays(each for each in page.text_lines(1, len(body) + 1) if each[0] not in taken)
    dials: dict[str, Any] = form.values | ({"paused": True} if paused else {})
    for name, settings in listed.items():
        if settings and (record := form.specs[name].record):
            dials[name] = tuple(lists.read(_joined(settings), record, source, root))
    secrets = [url for url in (*dials.get("notify", ()), dials.get("ping_url", "")) if "://" in url]
    return Charter(prose=_prose(page.lines, bullets, secrets), **dials)


def dials_among(settings: list[Setting], lines: list[str]) -> Iterator[Setting]:
    """The settings of a body that are meant as dials, known or not. The rest is prose."""
    for setting in settings:
        if not _is_dial(setting, lines[setting.line - 1]):
            yield from dials_among(setting.children, lines)
            continue
        spec = find(setting.label, specs(Charter))
        if spec and (spec.record or not values.bare(setting)):
            yield setting
        else:  # a dial that is indented under another still counts
            below = list(dials_among(setting.children, lines))
            setting.children = [child for child in setting.children if child not in below]
            yield from (setting, *below)


def _is_dial(setting: Setting, line: str) -> bool:
    if squeezed(setting.label) == "status":
        return not is_sentence(setting) or bool(_PAUSED.match(setting.text.lower()))
    if spec := find(setting.label, specs(Charter)):
        bullet = bool(re.match(r"\s*(?:[-*+]|\d+[.)])\s", line))
        heading = not setting.text and setting.label[0].isupper() and not spec.dial.limit and not spec.record
        prose = spec.name != "paused" and " " not in setting.label and is_sentence(setting)
        return bullet or not (heading or prose)
    text = values.bare(setting)
    if "_" in setting.label or (setting.label.islower() and text and " " not in setting.label + text):
        return True
    if not setting.label or not text or (is_sentence(setting) and " " not in setting.label):
        return False
    return bool(nearest(setting.label, specs(Charter).values(), by_words=text[0] in "$0123456789"))


def _says_paused(setting: Setting, source: Source) -> bool:
    word = values.bare(setting).lower().strip("*`\"'")
    if not _PAUSED.match(word) and not _RUNNING.match(word):
        source.error(setting.line, "`status` cannot be read. Write `paused` or `active`.")
    return bool(_PAUSED.match(word))


def _reject(setting: Setting, form: Form) -> None:
    if find(setting.label, specs(Repo)):
        fix = "Move it under a repository in `repos`."
        form.source.warn(setting.line, f"`{setting.label}` sets nothing here. {fix}")
    else:
        form.reject(setting)
    for child in setting.children:  # `budget:` with the caps nested under it
        if (spec := find(child.label, form.specs)) and spec.dial.limit and not setting.last:
            nested = f"`{child.label}` is nested under `{setting.label}`."
            form.source.error(child.line, f"{nested} Take its indent away.")


def _joined(settings: list[Setting]) -> Setting:
    text = ",".join(filter(None, map(values.bare, settings)))
    children = [child for setting in settings for child in setting.children]
    return Setting(settings[0].label, text, settings[0].line, children, quoted=True)


def _prose(lines: list[str], dials: list[Setting], secrets: list[str]) -> str:
    prose = outline.without(["" if _SECRET.search(line) else line for line in lines], dials)
    for secret in secrets:
        prose = prose.replace(secret, "(withheld)")
    return prose


def require_sound(problems: Iterable[Problem]) -> None:
    """Raise the charter's errors, for a command that must not act on a wrong repository, limit or fence."""
    if errors := [str(problem) for problem in problems if problem.severity == "error"]:
        raise NightError("\n".join(errors), "Mend the charter first; nothing was changed.")


def trusted_charter(workspace: Workspace) -> Charter:
    charter, problems = read_charter(workspace)
    require_sound(problems)
    return charter


def charter_if_any(workspace: Workspace) -> Charter:
    return trusted_charter(workspace) if workspace.charter.is_file() else Charter()
