"""A repository's likely setup and check, from the files at the top of its base commit."""

import contextlib
import json
import re
import tomllib
from collections.abc import Callable, Set
from dataclasses import dataclass, replace

Read = Callable[[str], str]  # a file's text, which is empty if there is no such file


@dataclass(frozen=True)
class Suggestion:
    source: str = ""  # the file that it rests on
    setup: str = ""
    check: str = ""


def suggest(files: Set[str], read: Read) -> Suggestion:
    found = _by_lock_file(files, read)
    makefile = read("Makefile") if "Makefile" in files else ""
    target = re.search(r"^(test|check) *:(?!=)", makefile, re.MULTILINE)
    if target and not found.check:
        return replace(found, source=found.source or "Makefile", check=f"make {target[1]}")
    return found


def _by_lock_file(files: Set[str], read: Read) -> Suggestion:
    """A check has no network, so each is told not to look for one."""
    if "uv.lock" in files:
        runner = "pytest -q" if 'name = "pytest"' in read("uv.lock") else "python -m unittest"
        extra = _test_extra(read)
        setup = f"uv sync --frozen --extra {extra}" if extra else "uv sync --frozen"
        return Suggestion("uv.lock", setup, f"uv run --no-sync {runner}")
    yarn = "yarn install --immutable" if ".yarnrc.yml" in files else "yarn install --frozen-lockfile"
    node = {
        "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
        "yarn.lock": yarn,
        "package-lock.json": "npm ci",
    }
    for lock, setup in node.items():
        if lock in files:
            return Suggestion(lock, setup, _test_script(setup.split()[0], read))
    if "Cargo.toml" in files:
        return Suggestion("Cargo.toml", "cargo fetch", "cargo test --offline")
    if "go.mod" in files:
        return Suggestion("go.mod", "go mod download", "go test ./...")
    if pip := _pip(files, read):
        return pip
    if "package.json" in files:
        return Suggestion("package.json", "npm install --no-package-lock", _test_script("npm", read))
    return Suggestion()


def _pip(files: Set[str], read: Read) -> Suggestion | None:
    lists = sorted(
        name
        for name in files
        if re.fullmatch(r"((dev|tests?)[-_])?requirements([-_](dev|tests?))?\.txt", name)
    )
    wanted = [f"-r {name}" for name in lists]
    project = next((name for name in ("setup.py", "pyproject.toml") if name in files), "")
    if project == "setup.py" or (
        project and re.search(r"^\[(project|build-system)\]", read(project), re.MULTILINE)
    ):
        extra = _test_extra(read)
        wanted.append(f"-e '.[{extra}]'" if extra else "-e .")
    if not wanted:
        return None
    setup = f"python3 -m venv .venv && .venv/bin/pip install {' '.join(wanted)} pytest"
    return Suggestion(lists[-1] if lists else project, setup, ".venv/bin/python -m pytest -q")


def _test_extra(read: Read) -> str:
    with contextlib.suppress(ValueError, KeyError, TypeError):
        extras = tomllib.loads(read("pyproject.toml"))["project"]["optional-dependencies"]
        return next((name for name in ("test", "tests", "testing", "dev") if name in extras), "")
    return ""


def _test_script(manager: str, read: Read) -> str:
    with contextlib.suppress(ValueError, KeyError, TypeError):
        if "no test specified" not in json.loads(read("package.json"))["scripts"]["test"]:
            return f"{manager} test"
    return ""
