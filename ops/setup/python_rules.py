"""Suggestions for a Python project. A setup is put together from names, never taken as a command."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from fence.shell.command import Options
from ops.setup.project import Project, Suggestion, items, strings, table
from ops.setup.stated import Stated

_MANAGERS = ("uv", "poetry", "pdm", "pixi")
_VALUED = (
    "--group -G --with --extra --extras -E -e --environment --python -p "
    "-i --index-url --extra-index-url -f --find-links"
)
# What follows any other option of pip's may be its value, which must not be installed as a package.
_PIP_SWITCH = re.compile(r"-[Uqv]+|--(upgrade|user|system|quiet|verbose|pre|force-reinstall|no-(?!binary).*)")
# The public registry may have a stranger's package by the same name.
_OTHER_REGISTRY = re.compile(r"-[if]|--((extra-|default-|no-)?index|find-links)")
_FOR_TESTS = ("test", "tests", "testing")
_LIST = re.compile(r"((dev|tests?)[-_])?requirements([-_/](dev|tests?))?\.txt")
_REQUIREMENT = re.compile(r"([A-Za-z][\w.-]*)(\[[\w, -]+\])? *([<>=!~;][\w <>=!~.,*;'\"()-]*)?")
_RUNNERS = re.compile(r"(tox|nox|pip|uv|poetry|pdm|pipx|hatch|pre-commit|prek|codecov|coveralls|twine)(-.*)?")
_TESTS = re.compile(r"(python -m )?pytest\b|python (-m unittest|manage\.py test)\b")
_LINTS = re.compile(r"(ruff check|ruff format .*--check|black .*--check|flake8|mypy|pylint|ty check)\b")
_DJANGO_SETTINGS = re.compile(r"/settings(/\w+)?\.py$")
_FORMATS = re.compile(r"(ruff format|black)\b")


@dataclass
class _Wanted:
    """What the stated commands install."""

    extras: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    lists: list[str] = field(default_factory=list)
    packages: list[str] = field(default_factory=list)
    flags: set[str] = field(default_factory=set)


def suggestions(project: Project, stated: Sequence[Stated]) -> Iterator[Suggestion]:
    pyproject = project.data("pyproject.toml")
    plain = {shlex.join(_bare(each.words)): each.source for each in stated if each.is_literal}
    tests = {command: source for command, source in plain.items() if _TESTS.match(command)}
    tests = {_without_coverage(command): source for command, source in tests.items()}
    if "manage.py" in project.files:
        tests.setdefault("python manage.py test", "")
    lints = [re.sub(r" --fix\b\S*", "", command) for command in plain if _LINTS.match(command)]
    # One step for each tool, as it is first stated.
    lints = list({_tool(command): command for command in reversed(lints)}.values())[::-1]
    formats = [re.sub(r" --(check|diff)\b", "", command) for command in plain if _FORMATS.match(command)]
    tools = {command.split()[0] for command in (*lints, *formats)}
    lints = [command.replace("ruff check", "ruff check --no-fix") for command in lints]
    usual = ["python -m pytest -q"]
    if "tests.py" in project.files:
        usual.append("python -m pytest -q tests.py")
    lock = project.text("uv.lock") or project.text("poetry.lock") or project.text("pdm.lock")
    if lock and 'name = "pytest"' not in lock:
        usual.insert(0, "python -m unittest")
    wanted = _wanted(project, stated)
    for manifest, setup, run in _with_static_files(project, _setups(project, pyproject, wanted, tools)):
        # Tests call the project's own programs by name.
        enter = run or ". .venv/bin/activate && "
        for test, source in (tests | {command: "" for command in usual if command not in tests}).items():
            yield Suggestion(
                " and ".join(dict.fromkeys(filter(None, (manifest, source)))),
                setup,
                enter + test,
                tuple((run or ".venv/bin/") + command for command in lints),
                tuple((run or ".venv/bin/") + command for command in dict.fromkeys(formats)),
            )


def _tool(command: str) -> str:
    return " ".join(command.split()[: 2 if command.startswith("ruff") else 1])


def _bare(words: Sequence[str]) -> list[str]:
    """Without what only finds or measures the program."""
    rest = list(words)
    if rest[1:2] == ["run"] and rest[0] in _MANAGERS:
        rest = Options(rest[2:], _VALUED, leading=True).operands
    if rest and re.fullmatch(r"python[\d.]*", rest[0]):
        rest[0] = "python"
        if rest[1:2] == ["-m"] and rest[2:3] not in (["pytest"], ["unittest"]):
            rest = rest[2:]
    if rest[:2] == ["coverage", "run"]:
        start = next((at for at, word in enumerate(rest) if word == "-m" or word.endswith(".py")), len(rest))
        rest = ["python", *rest[start:]]
    return rest


def _without_coverage(command: str) -> str:
    """Its reports would be taken for the agent's work."""
    valued = r"cov(-report|-config|-fail-under|-context)?|junit-?xml"
    return re.sub(rf" --({valued})(=\S+| [^-\s]\S*)?(?= |$)| --cov-\S+", "", command)


def _wanted(project: Project, stated: Sequence[Stated]) -> _Wanted:
    wanted = _Wanted()
    for each in stated:
        words = _bare(each.words) if "pip" in each.words else list(each.words)
        words = words[1:] if words[:2] == ["uv", "pip"] else words
        by_pip = words[:2] in (["pip", "install"], ["pip3", "install"])
        by_a_manager = words[1:] and words[0] in _MANAGERS and words[1] in ("sync", "install", "run")
        if not by_pip and not by_a_manager:
            continue
        public = not any(map(_OTHER_REGISTRY.match, words))
        for word, value in _with_values(words[2:], by_pip):
            if word in ("--group", "-G", "--with"):
                wanted.groups += value.split(",")
            elif word in ("--extra", "--extras", "-E"):
                wanted.extras += value.split()
            elif word in ("-r", "--requirement"):
                wanted.lists += [value] if value in project.files else []
            elif extras := re.fullmatch(r"\./?\[(.*)\]", value or word):
                wanted.extras += re.split(r", *", extras[1])
            elif word.startswith("-"):
                wanted.flags.add(word)
            elif not by_pip:
                break
            elif public:
                wanted.packages.append(word)
    return wanted


def _with_values(words: list[str], by_pip: bool) -> Iterator[tuple[str, str]]:
    """Each option with its value, and each other word with none."""
    rest = list(words)
    while rest:
        word = rest.pop(0)
        valued = (
            word.startswith("-") and not _PIP_SWITCH.fullmatch(word) if by_pip else word in _VALUED.split()
        )
        if word.startswith("--") and "=" in word:
            yield word.partition("=")[::2]
        else:
            yield word, rest.pop(0) if valued and rest and not rest[0].startswith("-") else ""


def _name(requirement: str) -> str:
    match = _REQUIREMENT.fullmatch(requirement)
    return match[1].lower().replace("_", "-") if match else ""


def _chosen(defined: dict[str, Any], named: list[str], tools: set[str]) -> list[str]:
    """Of a project's extras or groups: those that CI names, those for tests, and one for each tool."""
    chosen = [name for name in defined if name in named or name in _FOR_TESTS]
    chosen = chosen or [name for name in defined if name == "dev"]
    for tool in sorted(tools):
        having = [name for name, listed in defined.items() if tool in map(_name, strings(listed))]
        chosen += having[:1] if not set(having) & set(chosen) else []
    return [name for name in chosen if re.fullmatch(r"\w[\w.-]*", name)]


def _setups(
    project: Project, pyproject: dict[str, Any], wanted: _Wanted, tools: set[str]
) -> Iterator[tuple[str, str, str]]:
    """The file that each rests on, the setup, and how a program is run after it."""
    optional = table(pyproject, "project", "optional-dependencies")
    optional = optional | table(pyproject, "tool", "poetry", "extras")
    defined = table(pyproject, "dependency-groups") | table(pyproject, "tool", "pdm", "dev-dependencies")
    defined = defined | dict.fromkeys(table(pyproject, "tool", "poetry", "group"))
    extras = _chosen(optional, wanted.extras + wanted.groups, tools)
    groups = _chosen(defined, wanted.groups, tools)

    def options(extra: str, group: str) -> str:
        each = [f" {extra} {name}" for name in extras] + [f" {group} {name}" for name in groups]
        return "".join(each)

    every = " --all-extras" if "--all-extras" in wanted.flags else ""
    extras = [] if every and project.files & {"uv.lock", "poetry.lock"} else extras
    if "uv.lock" in project.files:
        for lock in ("--locked", "--frozen") if "--locked" in wanted.flags else ("--frozen",):
            yield "uv.lock", f"uv sync {lock}{every}{options('--extra', '--group')}", "uv run --no-sync "
    elif "poetry.lock" in project.files or table(pyproject, "tool", "poetry"):
        source = "poetry.lock" if "poetry.lock" in project.files else "pyproject.toml"
        yield source, f"poetry install -n{every}{options('-E', '--with')}", "poetry run "
    elif "pdm.lock" in project.files:
        yield "pdm.lock", f"pdm sync{options('-G', '-G')}", "pdm run "
    yield from _pip(
        project, pyproject, replace(wanted, extras=_chosen(optional, wanted.extras, tools), groups=groups)
    )


def _with_static_files(
    project: Project, setups: Iterator[tuple[str, str, str]]
) -> Iterator[tuple[str, str, str]]:
    """A Django site that hashes its static files renders no page until they are collected."""
    settings = filter(_DJANGO_SETTINGS.search, project.files) if "manage.py" in project.files else ()
    hashed = any("ManifestStaticFilesStorage" in project.text(name) for name in settings)
    for manifest, setup, run in setups:
        if hashed:
            yield manifest, f"{setup} && {run or '.venv/bin/'}python manage.py collectstatic --noinput", run
        yield manifest, setup, run


def _pip(project: Project, pyproject: dict[str, Any], wanted: _Wanted) -> Iterator[tuple[str, str, str]]:
    lists = sorted({*filter(_LIST.fullmatch, project.files), *wanted.lists})
    base = [word for name in lists for word in ("-r", name)]
    source = lists[-1] if lists else "setup.py" if "setup.py" in project.files else "pyproject.toml"
    if "setup.py" in project.files or pyproject.keys() & {"project", "build-system"}:
        base += ["-e", f".[{','.join(wanted.extras)}]" if wanted.extras else "."]
    if not base:
        return
    grouped = _in_groups(table(pyproject, "dependency-groups"), wanted.groups)
    for packages in ([*grouped, *wanted.packages], grouped):
        named = {_name(each): each for each in ("pytest", *packages)}
        kept = [each for name, each in named.items() if name and not _RUNNERS.fullmatch(name)]
        yield source, f"python3 -m venv .venv && .venv/bin/pip install {shlex.join([*base, *kept])}", ""


def _in_groups(defined: dict[str, Any], names: list[str]) -> list[str]:
    """Spelled out, since the pip that comes with most Pythons has no `--group`."""
    names = list(names)
    for name in names:
        included = (
            each for item in items(defined.get(name)) for each in strings(table(item).get("include-group"))
        )
        names += [each for each in included if each not in names]
    return [requirement for name in names for requirement in strings(defined.get(name))]
