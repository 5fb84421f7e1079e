"""The commands that a repository states in its CI, tox, nox and pre-commit files. They are read, never run.

What tox, nox and pre-commit would install is given as a `pip install`.
"""

import ast
import configparser
import contextlib
import itertools
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ops.setup.project import Project, items, strings, table

_WORKFLOW = re.compile(r"\.(github|forgejo|gitea)/workflows/[^/]+\.ya?ml")
_ASIDE = re.compile(
    r"release|publish|deploy|bench|(?<![a-z])docs?(?![a-z])|fuzz|downstream|(?<!continuous.)integration|e2e",
    re.IGNORECASE,
)
_SESSION = re.compile(r"(unit_?)?tests?|lint|style|typing|types?|type_?check|mypy|flake8|ruff")
_HOOKS = {
    "ruff": "ruff check",
    "ruff-check": "ruff check",
    "ruff-format": "ruff format",
    "black": "black .",
    "flake8": "flake8",
    "mypy": "mypy",
}
_MOST_VARIANTS = 8


@dataclass(frozen=True)
class Stated:
    source: str
    words: tuple[str, ...]

    @property
    def is_literal(self) -> bool:
        """Whether it means the same outside the file that it stands in."""
        return not re.search(r"[$`{}|<>;&*\x00-\x1f\x7f-\x9f]", " ".join(self.words))


def stated(project: Project) -> list[Stated]:
    scripts = [*_workflows(project), *_gitlab(project), *_tox(project), *_nox(project), *_hooks(project)]
    found = (Stated(source, words) for source, script in scripts for words in _commands(script))
    return list(dict.fromkeys(found))


def _commands(script: str) -> Iterator[tuple[str, ...]]:
    for line in script.replace("\\\n", " ").splitlines():
        with contextlib.suppress(ValueError):
            for joins, words in itertools.groupby(shlex.split(line, comments=True), "&&".__eq__):
                if not joins and (command := tuple(itertools.dropwhile(re.compile(r"\w+=").match, words))):
                    if command[0] == "cd":  # the rest is about another folder
                        return
                    yield command


def _workflows(project: Project) -> Iterator[tuple[str, str]]:
    for name in sorted(filter(_WORKFLOW.fullmatch, project.files)):
        workflow = project.data(name)
        for key, job in table(workflow, "jobs").items():
            if _ASIDE.search(f"{name} {key}"):
                continue
            defaults = table(workflow, "defaults", "run") | table(job, "defaults", "run")
            for step in map(table, items(table(job).get("steps"))):
                at_the_top = (defaults | step).get("working-directory", ".") in (".", "./")
                for script in strings(step.get("run")) if at_the_top else ():
                    yield from ((name, each) for each in _variants(script, table(job, "strategy", "matrix")))


def _variants(script: str, matrix: dict[str, Any]) -> list[str]:
    """The script for each value of the matrix. Any other expression is left as a `$`."""
    variants = [script]
    for key, values in matrix.items():
        use = re.compile(rf"\$\{{\{{\s*matrix\.{re.escape(key)}\s*\}}\}}")
        if use.search(script) and strings(values):
            filled = (value.join(use.split(each)) for each in variants for value in strings(values))
            variants = list(itertools.islice(filled, _MOST_VARIANTS))
    return [re.sub(r"\$\{\{.*?\}\}", "$", each) for each in variants]


def _gitlab(project: Project) -> Iterator[tuple[str, str]]:
    name = ".gitlab-ci.yml"
    for key, job in project.data(name).items():
        if not _ASIDE.search(key):
            commands = strings(table(job).get("before_script")) + strings(table(job).get("script"))
            yield name, "\n".join(commands)


def _tox(project: Project) -> Iterator[tuple[str, str]]:
    ini = configparser.ConfigParser(interpolation=None, strict=False)
    with contextlib.suppress(configparser.Error):
        ini.read_string(project.text("tox.ini"))
    for section in ini.sections():
        if section == "testenv" or _SESSION.fullmatch(section.removeprefix("testenv:")):
            # A line such as `py27: mock` is for some environments only.
            lines = {
                key: [
                    line for line in value.replace("\\\n", " ").splitlines() if not re.match(r"\S+: |$", line)
                ]
                for key, value in ini[section].items()
            }
            yield "tox.ini", _tox_script(lines)
    for name, keys in (("tox.toml", ()), ("pyproject.toml", ("tool", "tox"))):
        tox = table(project.data(name), *keys)
        named = (table(env) for key, env in table(tox, "env").items() if _SESSION.fullmatch(key))
        for env in (table(tox, "env_run_base"), *named):
            commands = [shlex.join(strings(command)) for command in items(env.get("commands"))]
            yield name, _tox_script(env | {"commands": commands})


def _tox_script(env: dict[str, Any]) -> str:
    install = ["pip", "install"]
    for dependency in strings(env.get("deps")):
        listed = re.match(r"-r\s*(?:\{tox_?(?:inidir|root)\}/)?(\S+)", dependency)
        install += ["-r", listed[1]] if listed else [dependency.partition(" #")[0].strip()]
    install += [f".[{extra}]" for extra in strings(env.get("extras"))]
    install += [f"--group={group}" for group in strings(env.get("dependency_groups"))]
    script = re.sub(r"\{env_?python\}", "python", "\n".join(strings(env.get("commands"))))
    script = re.sub(r"\{posargs:?([^{}]*)\}", r"\1", script)
    return shlex.join(install) + "\n" + re.sub(r"'?--[\w-]+=\S*\{\S*", "", script)


def _nox(project: Project) -> Iterator[tuple[str, str]]:
    try:
        module = ast.parse(project.text("noxfile.py"))
    except (SyntaxError, ValueError, RecursionError):
        return
    for session in module.body:
        if isinstance(session, ast.FunctionDef) and _SESSION.fullmatch(session.name):
            for call in ast.walk(session):
                if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute):
                    given = (arg for arg in call.args if not isinstance(arg, ast.Starred))
                    words = [str(arg.value) if isinstance(arg, ast.Constant) else "$" for arg in given]
                    if call.func.attr == "install":
                        yield "noxfile.py", shlex.join(["pip", "install", *words])
                    elif call.func.attr in ("run", "run_install", "run_always"):
                        yield "noxfile.py", shlex.join(words)


def _hooks(project: Project) -> Iterator[tuple[str, str]]:
    name = ".pre-commit-config.yaml"
    for repo in map(table, items(project.data(name).get("repos"))):
        version = re.fullmatch(r"v?(\d+(\.\d+)+)", "".join(strings(repo.get("rev"))))
        for hook in items(repo.get("hooks")):
            if command := _HOOKS.get("".join(strings(table(hook).get("id")))):
                pin = f"=={version[1]}" if version else ""
                yield name, f"pip install {command.split()[0]}{pin}\n{command}"
