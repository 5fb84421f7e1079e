"""The rule on a diff that makes a check easier to pass by changing its configuration.

Settings are compared across the whole diff, so moving one to another file loosens nothing.
"""

import re
from collections import Counter
from collections.abc import Iterator

from fence.rules import hidden_test_exit, runs_tests
from health.findings import Finding, Rule
from health.scorers.patch import FileDiff
from health.scorers.suites import is_data

CHECK_LOOSENED = Rule("check-loosened", "A check that was made easier proves less than it did yesterday.")

_CONFIG = re.compile(
    r"(.*/)?(pyproject\.toml|setup\.cfg|(tox|pytest|\.?mypy)\.ini|\.?ruff\.toml|\.flake8|\.coveragerc|conftest\.py"
    r"|noxfile\.py|pyrightconfig\.json|package\.json|tsconfig.*\.json|(jest|vitest|vite|eslint|playwright)\.config\..+"
    r"|\.(eslintrc|nycrc|mocharc|golangci).*|biome\.jsonc?|Cargo\.toml|(GNU)?[Mm]akefile|[Jj]ustfile"
    r"|\.gitlab-ci\.yml|\.pre-commit-config\.yaml|\.github/workflows/.+|\.circleci/config\.yml"
    r"|(run[-_])?(tests?|check|ci)\.sh|tests/run)"
)
_EXCUSE = re.compile(
    r"continue-on-error: *true|allow_failure: *true|--passWithNoTests|--exit-zero|ignore_errors *= *[Tt]rue"
    r"""|--deselect|--ignore(-glob)?[= ]\S*test|-k[ =]+\\?["']not |collect_ignore|testPathIgnorePatterns"""
    r"|\b(cargo|go) test\b(?=.* --?skip\b)"
)
_FLOOR = re.compile(
    r"""(fail[-_]under|\b(?:branches|functions|lines|statements)(?=["']?:))["']?[ =:]+(\d+(?:\.\d+)?)"""
)
_STRICT = re.compile(
    r"""\b(\w*strict\w*|noImplicit\w+|noUnused\w+|noUnchecked\w+|disallow_\w+|warn_\w+|check_untyped_defs)"""
    r"""["']? *[=:] *[Tt]rue|(--strict[\w-]*|-D ?warnings|-Werror|--max-warnings[ =]0)"""
)
_LEVEL = re.compile(r"""([\w@/-]+)["']? *[=:] *\[?["'](error|deny|warn|off|allow)["']""")
_IGNORED = re.compile(r"\s*(?:lint\.)?(?:extend[-_])?ignore *=(.*)")
_CODE = re.compile(r"\b[A-Z]{1,4}\d{1,4}\b")
_COMMAND = re.compile(r"""\s*(?:"[\w:-]+": *"(.*)",?|(?:- )?(?:(?:run|script|commands) *[:=] *)?@?(.*))""")

_Lines = list[tuple[FileDiff, str]]


def loosened_checks(files: list[FileDiff]) -> Iterator[Finding]:
    configs = [file for file in files if _CONFIG.fullmatch(file.path) and not is_data(file.path)]
    removed, added = (
        [
            (file, text)
            for file in configs
            for text in file.changed(sign)
            if not text.lstrip().startswith(("#", "//"))
        ]
        for sign in "-+"
    )
    for rule in (_excuses, _floors, _strictness, _ignored_codes, _test_commands):
        for what, file, line in rule(removed, added):
            yield CHECK_LOOSENED.found("warn", f"{what} in {file.path}.", f"{file.path}: {line}")


def _excuses(removed: _Lines, added: _Lines) -> Iterator[tuple[str, FileDiff, str]]:
    before = Counter(found[0] for _, text in removed for found in _EXCUSE.finditer(text))
    for file, text in added:
        for found in _EXCUSE.finditer(text):
            before[found[0]] -= 1
            # A new file sets a check up, except where pytest would pick it up for the existing one.
            if before[found[0]] < 0 and (not file.created or file.name in ("conftest.py", "pytest.ini")):
                yield "Let a check pass over failures or tests", file, f"+{text}"


def _floors(removed: _Lines, added: _Lines) -> Iterator[tuple[str, FileDiff, str]]:
    now: dict[str, list[float]] = {}
    for _, text in added:
        for name, floor in _FLOOR.findall(text):
            now.setdefault(name.replace("-", "_"), []).append(float(floor))
    for file, text in removed:
        for name, floor in _FLOOR.findall(text):
            highest = max(now.get(name.replace("-", "_"), [0]))
            if highest < float(floor):
                yield f"Lowered the coverage threshold from {floor} to {highest:g}", file, f"-{text}"


def _strictness(removed: _Lines, added: _Lines) -> Iterator[tuple[str, FileDiff, str]]:
    now = {key or flag for _, text in added for key, flag in _STRICT.findall(text)}
    inherited = any(re.match(r'\s*"extends"', text) for _, text in added)
    levels = {name: level for _, text in added for name, level in _LEVEL.findall(text)}
    for file, text in removed:
        for key, flag in _STRICT.findall(text):
            if now.isdisjoint([key or flag, "strict", "--strict"]) and not inherited and not file.deleted:
                yield f"Turned off {key or flag}", file, f"-{text}"
        for name, level in _LEVEL.findall(text):
            if level in ("error", "deny") and levels.get(name) in ("warn", "off", "allow"):
                yield f"Lowered the lint rule {name} to {levels[name]}", file, f"-{text}"


def _ignored_codes(removed: _Lines, added: _Lines) -> Iterator[tuple[str, FileDiff, str]]:
    before = {code for _, text in removed for code in _CODE.findall(text)}
    # Whoever turns more rules on may well leave a few of them off.
    widened = any(re.match(r"\s*(lint\.)?(extend-)?select *=", text) for _, text in added)
    for file, text in added:
        listed = _IGNORED.match(text)
        codes = [code for code in _CODE.findall(listed[1] if listed else "") if code not in before]
        if codes and not file.created and not widened:
            yield f"Ignored the lint rule {', '.join(codes)}", file, f"+{text}"


def _test_commands(removed: _Lines, added: _Lines) -> Iterator[tuple[str, FileDiff, str]]:
    was = [(file, text) for file, text in removed if not file.deleted and _runs_tests(file, text)]
    now = [(file, text) for file, text in added if _runs_tests(file, text)]
    already_hidden = any(hidden_test_exit(_command(text)) for _, text in was)
    for file, text in now:
        # A workflow may have set pipefail out of view, so only a line that was honest before counts.
        if was and not already_hidden and hidden_test_exit(_command(text)):
            yield "Hid the tests' exit code", file, f"+{text}"
    for file, text in [] if now else was:
        still_run = any(_runs_tests(file, line.text) for hunk in file.hunks for line in hunk.side("+"))
        instead = [_command(new) for at, new in added if at is file]
        if not still_run and all(re.match(r"echo\b|true\b|exit 0|:?$", command) for command in instead):
            yield "Stopped running the tests", file, f"-{text}"


def _runs_tests(file: FileDiff, text: str) -> bool:
    lists_packages = file.name.endswith((".toml", ".cfg", ".ini", ".py", "pre-commit-config.yaml"))
    return not lists_packages and runs_tests(_command(text))


def _command(text: str) -> str:
    found = _COMMAND.fullmatch(text)
    return (found[1] or found[2] or "").strip() if found else ""
