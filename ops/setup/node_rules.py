"""Suggestions for a project with a package.json."""

import re
from collections.abc import Iterator, Sequence

from ops.setup.project import Project, Suggestion, table
from ops.setup.stated import Stated

_INSTALLS = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "bun.lock": "bun install --frozen-lockfile",
    "bun.lockb": "bun install --frozen-lockfile",
    "package-lock.json": "npm ci",
    "package.json": "npm install --no-package-lock",
}
_LINTS = re.compile(r"lint|type|tsc|^check$|(format|fmt|prettier)[:-]check")
_FORMATS = ("format", "fmt", "format:write", "format:fix", "prettier")


def is_locked(project: Project) -> bool:
    return bool(project.files & (_INSTALLS.keys() - {"package.json"}))


def suggestions(project: Project, stated: Sequence[Stated]) -> Iterator[Suggestion]:
    if not (lock := next((name for name in _INSTALLS if name in project.files), "")):
        return
    package, setup = project.data("package.json"), _INSTALLS[lock]
    manager = setup.split()[0]
    later_yarn = re.match(r"yarn@(?!1\.)", str(package.get("packageManager")))
    if manager == "yarn" and (".yarnrc.yml" in project.files or later_yarn):
        setup = "yarn install --immutable"
    scripts = {
        name: body
        for name, body in table(package, "scripts").items()
        if re.fullmatch(r"\w[\w:.-]*", name) and isinstance(body, str) and "no test specified" not in body
    }
    in_ci = _in_ci(stated, scripts)
    lints = [name for name in in_ci if _LINTS.search(name) and not re.search("--(fix|write)", scripts[name])]
    lints = [name for name in lints if not re.search(rf" {re.escape(name)}( |$)", scripts.get("test", ""))]
    tests = [name for name in dict.fromkeys(("test", *in_ci)) if name in scripts and name.startswith("test")]
    # Yarn 1 cannot fetch a later Yarn. pnpm fetches its own versions, and one that it refuses stays refused.
    for prefix in ("", "corepack ") if manager == "yarn" and later_yarn else ("",):
        run = f"{prefix}{manager} run"
        checks = {
            f"{prefix}{manager} test" if name == "test" and manager != "bun" else f"{run} {name}": in_ci.get(
                name
            )
            for name in tests
            if not _LINTS.search(name)
        }
        if manager == "bun":
            checks["bun test"] = None
        elif not checks and "pnpm-workspace.yaml" in project.files:
            checks["pnpm -r test"] = None
        elif not checks and manager == "npm" and "workspaces" in package:
            checks["npm test --workspaces --if-present"] = None
        # The build is part of the check, so that the tests see the night's source.
        for build in ("", f"{run} build && ") if "build" in scripts else ("",):
            for check, source in checks.items():
                yield Suggestion(
                    f"{lock} and {source}" if source else lock,
                    prefix + setup,
                    build + check,
                    tuple(f"{run} {name}" for name in lints),
                    tuple(f"{run} {name}" for name in _FORMATS if name in scripts),
                )
        if not checks and (is_locked(project) or package.keys() & {"dependencies", "devDependencies"}):
            yield Suggestion(lock, prefix + setup)


def _in_ci(stated: Sequence[Stated], scripts: dict[str, str]) -> dict[str, str]:
    """The scripts that CI runs, each with the file that says so."""
    found: dict[str, str] = {}
    for each in stated:
        name = next((word for word in each.words[1:] if word != "run" and not word.startswith("-")), "")
        if each.words[0] in ("npm", "pnpm", "yarn", "bun") and name in scripts:
            found.setdefault(name, each.source)
    return found
