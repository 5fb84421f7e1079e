"""What a repository tells coding agents: instructions, rules, skills and subagents.

Only their words are kept. The hooks, permissions and servers that such a file may declare are dropped, since
an agent's CLI would apply them outside the sandbox.
"""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import yaml

from pm.text import one_line

_FOLDER = r"(?P<folder>(?:[^/]+/)*?)"
_INSTRUCTIONS = re.compile(rf"{_FOLDER}(?:(?:\.claude/)?CLAUDE|AGENTS)\.md")
_RULE = re.compile(rf"{_FOLDER}\.claude/rules/.+\.md")
_SKILL = re.compile(rf"{_FOLDER}\.(?:claude|agents|codex)/skills/(?P<name>[^/]+)/SKILL\.md")
_COMMAND = re.compile(r"\.claude/commands/(?P<name>.+)\.md")
_AGENT = re.compile(r"\.claude/agents/.+\.md")
_LINKED_SKILL = re.compile(r"\.(?:claude|agents)/skills/[^/]+")
_OTHER_PEOPLES = re.compile(r"(^|/)(node_modules|vendor|third_party|testdata|fixtures)/")
_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?)^---[ \t]*$(.*)", re.DOTALL | re.MULTILINE)
_IMPORT = re.compile(r"(?<!\S)@(\S*[\w/])")
_CODE = re.compile(r"^```.*?^```|`[^`\n]*`", re.MULTILINE | re.DOTALL)
_POWERS = ("hooks", "allowed-tools", "permissionMode", "mcpServers")
_MODELS = ("sonnet", "opus", "haiku")
_ROOM = 30_000  # characters of scoped instructions that a prompt quotes; it only names the rest


@dataclass(frozen=True)
class Instructions:
    path: str
    scope: tuple[str, ...]  # globs of the files that they are about; none for all
    text: str


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    path: str


@dataclass(frozen=True)
class Subagent:
    name: str
    description: str
    text: str
    model: str  # an alias, or "inherit"
    tools: tuple[str, ...]  # of those that the job has; none for all of them
    without: tuple[str, ...]


@dataclass(frozen=True)
class Guidance:
    instructions: list[Instructions]
    skills: list[Skill]
    subagents: list[Subagent]
    with_powers: list[str]  # the files whose hooks, permissions or servers were dropped


def read_guidance(paths: Collection[str], read: Callable[[str], bytes]) -> Guidance:
    """`paths` are all of a commit's. `read` follows links, and gives nothing for a file that is not there."""
    linked = [f"{path}/SKILL.md" for path in paths if _LINKED_SKILL.fullmatch(path)]
    candidates = [path for path in (*paths, *linked) if path.endswith(".md")]
    found = Guidance([], [], [], [])

    def instruct(path: str, scope: tuple[str, ...], text: str) -> None:
        waiting, seen = [(path, text)], {path}
        for file, words in waiting:  # which grows
            if words and all((other.scope, other.text) != (scope, words) for other in found.instructions):
                found.instructions.append(Instructions(file, scope, words))
            for name in imports(words):
                imported = posixpath.normpath(posixpath.join(posixpath.dirname(file), name))
                if imported in paths and imported not in seen and b"\0" not in (content := read(imported)):
                    seen.add(imported)
                    waiting.append((imported, decoded(content)))

    for path in sorted(candidates, key=lambda path: (path.count("/"), path)):
        named = _INSTRUCTIONS.fullmatch(path) or _RULE.fullmatch(path)
        skill = _SKILL.fullmatch(path) or _COMMAND.fullmatch(path)
        if not (named or skill or _AGENT.fullmatch(path)) or _OTHER_PEOPLES.search(path):
            continue
        fields, text = _page(read(path))
        description = one_line(str(fields.get("description", "")), 1000)
        name = one_line(str(fields.get("name", "")), 100)
        if any(map(fields.get, _POWERS)):
            found.with_powers.append(path)
        if not text:
            continue
        if skill:
            name = name or skill["name"]
            offered = str(fields.get("disable-model-invocation")).lower() != "true"
            if offered and all(name != other.name for other in found.skills):
                found.skills.append(Skill(name, description or one_line(text.partition("\n")[0]), path))
        elif named:
            folder = named["folder"]
            scope = [folder + glob for glob in _items(fields.get("paths"))] or ([folder] if folder else [])
            instruct(path, tuple(scope), text)
        elif description and re.fullmatch(r"\w[\w .-]*", name):  # as by day, any other file is no agent
            model = str(fields.get("model")) if fields.get("model") in _MODELS else "inherit"
            tools, without = _items(fields.get("tools")), _items(fields.get("disallowedTools"))
            names = tuple(tool.partition("(")[0] for tool in tools)
            found.subagents.append(Subagent(name, description, text, model, names, tuple(without)))
    return found


def within_room(files: Iterable[Instructions], order: str) -> tuple[list[Instructions], list[Instructions]]:
    """Those that a prompt quotes, and those that it only names. What `order` speaks of gets room first."""

    def concerns_the_order(file: Instructions) -> bool:
        folders = (PurePosixPath(re.split(r"[*?{\[]", glob)[0]).name for glob in file.scope)
        return not file.scope or any(folder and folder.casefold() in order.casefold() for folder in folders)

    quoted, named, room = [], [], _ROOM
    for file in sorted(files, key=lambda file: not concerns_the_order(file)):
        if len(file.text) <= room:
            quoted.append(file)
            room -= len(file.text)
        else:
            named.append(file)
    return quoted, named


def imports(text: str) -> list[str]:
    """The paths that instructions bring in with `@path`."""
    return _IMPORT.findall(_CODE.sub("", text))


def decoded(content: bytes) -> str:
    return re.sub(r"\r\n?", "\n", content.decode("utf-8-sig", errors="replace")).strip()


def _page(content: bytes) -> tuple[dict[str, Any], str]:
    """Front matter and text. Claude Code forgives what YAML does not, such as a colon in a description."""
    if not (parts := _FRONT_MATTER.match(text := decoded(content))):
        return {}, text
    try:
        fields = yaml.load(parts[1], yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        fields = dict(re.findall(r"^([\w-]+):[ \t]*(.*(?:\n[ \t-].*)*)", parts[1], re.MULTILINE))
    if not isinstance(fields, dict):
        return {}, text
    # YAML's aliases can make a small nested value endless, so only its first level is kept.
    flat = {
        key: value if isinstance(value, str) else "\n".join(v if isinstance(v, str) else "…" for v in value)
        for key, value in fields.items()
    }
    return flat, parts[2].strip()


def _items(value: str | None) -> list[str]:
    """Of a list, or of a line with commas. Those in `{a,b}` and `Bash(a, b)` separate nothing."""
    items = re.findall(r"(?:\{[^{}]*\}|\([^()]*\)|[^,\n])+", value or "")
    return [bare for item in items if (bare := item.strip().removeprefix("- ").strip(" \"'[]"))]
