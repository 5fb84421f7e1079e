"""Red to green is proved by the tests from before the work: which those are, and what their run shows."""

import json
import posixpath
import re
import tomllib
from collections.abc import Sequence

from health.results.record import Run
from health.results.steps import Tree
from health.results.verdict import failures, twin
from health.scorers.suites import is_test_path

_SETTINGS = re.compile(
    r"conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|\.?(mypy\.ini|ruff\.toml|pylintrc)|\.coveragerc|\.flake8"
    r"|(jest|vitest|eslint|playwright)\.(config|setup|workspace)\..+|tsconfig.*\.json|\.(eslint|mocha|nyc|c8)(rc|ignore).*"
    r"|\.golangci\..+|\.?clippy\.toml|\.rspec|\.rubocop\.yml"
)
# These also say how the code is built, which the work may rightly change; so only these lines count.
_MIXED = re.compile(
    r"(GNU)?[Mm]akefile|[Jj]ustfile|Rakefile|Cargo\.toml|setup\.cfg|pom\.xml|build\.gradle.*|vite\.config\..+"
)
_ON_CHECKING = re.compile(r"test|lint|check|skip|exclude|ignore|addopts|harness|fail|strict", re.IGNORECASE)
_TOOLS = ("pytest", "coverage", "mypy", "ruff", "pyright", "pylint", "tox")
_SNAPSHOT = re.compile(r"\.(snap|ambr|golden|approved\.\w+)$")


def turned_green(before: Sequence[Run], after: Sequence[Run]) -> list[Run]:
    """The earlier runs of checks that now pass, or of which some red test no longer fails."""
    pairs = ((run, twin(run, after)) for run in before if not run.passed)
    return [run for run, now in pairs if now and (now.passed or set(failures(run)) - set(failures(now)))]


def unrun(turned: Sequence[Run], after: Sequence[Run]) -> list[str]:
    """Tests that stopped failing only because they no longer run, as far as their names tell."""
    found = []
    for before in turned:
        now = twin(before, after)
        if before.results and not before.results.gap and now and now.results and now.results.names_all:
            ran = {*now.results.passed, *now.results.failed_tests}
            found += [name for name in before.results.failed_tests if name not in ran]
    return found


def to_put_back(changed: Sequence[str], old: Tree, new: Tree, turned: Sequence[Run]) -> list[str]:
    """Those of the `changed` paths that are tests, snapshots or a check's settings.

    New tests stay, since writing them may be the job. So do all tests where none was what failed, as under
    a coverage floor or when the check names a test that is yet to be written.
    """
    tests_failed = any(not run.results or run.results.failed for run in turned)

    def counts(path: str) -> bool:
        name = posixpath.basename(path)
        if _SETTINGS.fullmatch(name):
            return True
        if name in ("pyproject.toml", "package.json") or _MIXED.fullmatch(name):
            return path in old.paths and _on_checking(name, old.read(path)) != _on_checking(
                name, new.read(path)
            )
        return tests_failed and path in old.paths and (is_test_path(path) or bool(_SNAPSHOT.search(path)))

    return list(filter(counts, changed))


def _on_checking(name: str, text: str) -> object:
    try:
        if name == "pyproject.toml":
            return [tomllib.loads(text).get("tool", {}).get(tool) for tool in _TOOLS]
        if name == "package.json":
            package = json.loads(text)
            scripts = [pair for pair in package.get("scripts", {}).items() if _ON_CHECKING.search(pair[0])]
            return [sorted(scripts), *map(package.get, ("jest", "eslintConfig", "mocha", "c8", "nyc"))]
    except (ValueError, AttributeError):
        return text
    return [line for line in text.splitlines() if _ON_CHECKING.search(line)]


def still_red(turned: Sequence[Run], after: Sequence[Run], again: Sequence[Run]) -> list[str]:
    """What turned green with the work's own tests and not with the earlier ones: tests, or else commands."""
    found = []
    for before in turned:
        run = twin(before, again)
        if run and run.passed:
            continue
        if run and run.results and not run.results.gap and before.results and not before.results.gap:
            # Another test that fails here is one that the work brought up to date.
            mended = set(failures(before)) - set(failures(twin(before, after)))
            if mended and failures(run):
                found += [name for name in failures(run) if name in mended]
                continue
        found.append(before.check.command)
    return found
