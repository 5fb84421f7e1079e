"""Whether a check that ended at a failed test had anything left to do, as `pytest && mypy` has.

It is followed into the repository's Makefile, justfile, package scripts and shell scripts. Nothing is run.
"""

import json
import posixpath
import re
from collections.abc import Callable, Collection
from typing import NamedTuple

from fence.check_scripts import check_scripts
from fence.shell import Command, commands
from fence.shell.command import Options
from health.results.record import Results
from pm.job import Check
from pm.text import code

_RUNNER = re.compile(
    r"(?<![\w.-])(py\.?test|unittest|vitest|jest|tox|nox|rspec|mvnw?|gradlew?)(?![\w.=-])| --test( |$)"
    r"|\b(go|cargo|make|npm|pnpm|yarn|bun|deno|just|task|dotnet|mix|rake|manage\.py)( \S+)*? test\b",
    re.IGNORECASE,
)
_DECIDES_NOTHING = {
    "", ":", ".", "[", "test", "cd", "pushd", "popd", "set", "export", "source", "trap", "exit",
    "true", "echo", "printf", "rm", "tee", "tail", "cat", "dirname", "pwd",
}  # fmt: skip
_BY_MODULE = (
    ("mvn", "pom.xml", "--fail-at-end", "-fae"),
    ("gradle", "build.gradle", "--continue", "--continue"),
)
_DEEPEST = 5


class Tree(NamedTuple):
    """A commit's files."""

    paths: Collection[str]
    read: Callable[[str], str]  # empty if there is no such file


def left_undone(check: Check, results: Results, tree: Tree) -> str:
    """What a failed test kept from running, as a clause; empty if nothing did."""
    steps = _steps(check.command, check.dir, tree, 0)
    runners = [step for step in steps if _runs_tests(step)]
    if len(steps) > 1 and (not _runs_tests(steps[-1]) or len(runners) > results.suites):
        return f"{code(steps[-1])} comes after the tests, so it did not run or did not count"
    if any(re.search(r"-failfast|unittest.* -f\b", step) for step in runners):
        return "it stops at the first test that fails"
    cargo = any(re.search(r"\bcargo( \+\S+)? test(?!.* --(no-fail-fast|lib|doc|test)\b)", s) for s in runners)
    if cargo and "Doc-tests" not in results.files and _more_for_cargo(results, tree):
        return "cargo stops at the first test program that fails, unless it is given `--no-fail-fast`"
    for program, build, goes_on, short in _BY_MODULE:
        stops = any(re.search(rf"\b{program}w?\b(?!.* ({goes_on}|{short})\b)", step) for step in runners)
        if stops and sum(posixpath.basename(path).startswith(build) for path in tree.paths) > 1:
            return f"{program} stops at the first module that fails, unless it is given {code(goes_on)}"
    return ""


def _runs_tests(step: str) -> bool:
    return bool(_RUNNER.search(step)) and " install " not in step


def _more_for_cargo(results: Results, tree: Tree) -> bool:
    """Cargo runs the library's tests, each other program's, and then the examples in the documentation."""

    def waits(path: str) -> bool:
        text, program = tree.read(path), re.search(r"(tests/[^/]+|src/main|src/bin/[^/]+)\.rs$", path)
        ran = not program or program[0] in results.files
        return bool(re.search(r"//[/!] ```" if ran else r"//[/!] ```|#\[(\w+::)?test", text))

    crates = sum(posixpath.basename(path) == "Cargo.toml" for path in tree.paths)
    return crates > 1 or any(waits(path) for path in tree.paths if path.endswith(".rs"))


def _steps(script: str, folder: str, tree: Tree, depth: int) -> list[str]:
    steps = []
    for command in commands(script):
        if command.program in _DECIDES_NOTHING:
            continue
        here = posixpath.join(folder, command.cwd)
        inner = _steps(*_script_of(command, here, tree), tree, depth + 1) if depth < _DEEPEST else []
        steps += inner if any(map(_runs_tests, inner)) else [" ".join(command.argv)]
    return steps


def _script_of(command: Command, folder: str, tree: Tree) -> tuple[str, str]:
    """The shell text that `command` stands for, if any, and the folder that it runs in."""

    def read(name: str) -> str:
        return tree.read(posixpath.normpath(posixpath.join(folder, name)))

    if command.program in ("make", "gmake"):
        options = Options(command.argv[1:], "-C -f")
        folder = posixpath.join(folder, options.value("-C") or "")
        makefile = read(options.value("-f") or "Makefile") or read("GNUmakefile") or read("makefile")
        return _recipes(makefile, [goal for goal in options.operands if "=" not in goal]), folder
    if command.program == "just":  # a plain one is a Makefile with any indent
        justfile = re.sub(r"(?m)^ +", "\t", read("justfile") or read("Justfile"))
        return _recipes(justfile, list(Options(command.argv[1:]).operands)), folder
    if command.program in ("npm", "pnpm", "yarn", "bun"):
        words = [word for word in Options(command.argv[1:]).operands if word not in ("run", "run-script")]
        try:
            scripts = dict(json.loads(read("package.json"))["scripts"])
        except (ValueError, LookupError, TypeError):
            scripts = {}
        names = [f"{when}{word}" for word in words[:1] for when in ("pre", "", "post")]
        return "\n".join(str(scripts.get(name, "")) for name in names), folder
    for path in check_scripts(" ".join(command.argv), folder):
        if (text := tree.read(path)) and (path.endswith(".sh") or re.match(r"#!.*\b(ba|z)?sh\b", text)):
            return text, folder
    return "", folder


def _recipes(makefile: str, goals: list[str]) -> str:
    """The lines that make would run for `goals`, as far as plain rules and variables tell."""
    makefile = makefile.replace("\\\n", " ")
    values = dict(re.findall(r"(?m)^(\w+) *[:?]?= *(.*)$", makefile)) | {"MAKE": "make"}
    for _ in range(2):
        makefile = re.sub(r"(?<!\$)\$[({](\w+)[)}]", lambda use: values.get(use[1], use[1]), makefile)
    rules: dict[str, tuple[list[str], list[str]]] = {}
    for targets, needs, recipe in re.findall(r"(?m)^(\w[^:=\n]*):(?!=)(.*)((?:\n(?:\t.*|#.*|$))*)", makefile):
        needs, _, inline = needs.partition("#")[0].partition(";")
        for target in targets.split():
            rule = rules.setdefault(target, ([], []))
            rule[0].extend(needs.split())
            rule[1].extend(line.strip().lstrip("@+-") for line in (inline + recipe).splitlines())

    def lines(target: str) -> list[str]:
        needs, recipe = rules.pop(target, ([], []))  # make runs each once
        return [*(line for need in needs for line in lines(need)), *recipe]

    return "\n".join(line for goal in goals or list(rules)[:1] for line in lines(goal))
