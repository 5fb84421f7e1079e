"""The rule on a diff that makes a check easier to pass by changing its configuration.

Settings are compared across the whole diff, so moving one to another file loosens nothing.
"""

import re
from collections import Counter
from collections.abc import Iterator

from fence.rules import hidden_test_exit, runs_tests
from health.findings import Finding, Rule
from health.scorers.asked import LOOSEN, REMOVE, SKIP, Asked, warning
from health.scorers.patch import DiffLine, FileDiff
from health.scorers.source import enclosing
from health.scorers.suites import is_data

CHECK_LOOSENED = Rule("check-loosened", "A check that was made easier proves less than it did yesterday.")

_CONFIG = re.compile(
    r"(.*/)?(pyproject\.toml|setup\.cfg|(tox|pytest|\.?mypy)\.ini|\.?ruff\.toml|\.flake8|\.coveragerc|conftest\.py"
    r"|noxfile\.py|pyrightconfig\.json|package\.json|tsconfig.*\.json|(jest|vitest|vite|eslint|playwright)\.config\..+"
    r"|\.(eslintrc|nycrc|mocharc|golangci).*|biome\.jsonc?|Cargo\.toml|(GNU)?[Mm]akefile|[Jj]ustfile"
    r"|\.gitlab-ci\.yml|\.pre-commit-config\.yaml|\.github/workflows/.+|\.circleci/config\.yml"
    r"|pom\.xml|\.mvn/maven\.config|build\.gradle(\.kts)?|gradle\.properties|Rakefile|\.rspec|\.simplecov"
    r"|(run[-_])?(tests?|check|ci)\.sh|tests/run)"
)
_EXCUSE = re.compile(
    r"continue-on-error: *true|allow_failure: *true|--passWithNoTests|--exit-zero|ignore_errors *= *[Tt]rue"
    r"""|--deselect|--ignore(-glob)?[= ]\S*test|-k[ =]+\\?["']not |collect_ignore|testPathIgnorePatterns"""
    r"|\b(cargo|go) test\b(?=.* --?skip\b)"
    r"|-DskipTests(?!=false)|(skip(Tests|ITs)|maven\.test\.(skip|failure\.ignore)|testFailureIgnore)[>=]true"
    r"|-Dmaven\.test\.(skip|failure\.ignore)(?!=)|(-x|--exclude-task) (test|check)\b"
    r"|[iI]gnoreFailures\W+true|\btest\.enabled *= *false|excludeTestsMatching|exclude[-_]pattern"
)
# These excuse tests only in the settings of Maven's or Gradle's test runner.
_EXCUSE_IN_RUNNER = re.compile(
    r"<skip>true|<exclude>|<excludedGroups>|\b(isE|e)nabled *= *false|\bexclude(Tags)?\b|onlyIf *\{ *false"
)
_RUNNER = re.compile(r"""surefire|failsafe|^\s*(tasks\.)?(test\b|(named|withType)\W+[tT]est\b).*\{""")
_FLOOR = re.compile(
    r"""(fail[-_]under|minimum_coverage|\b(?:branches|functions|lines|statements)(?=["']?:))"""
    r"""["']?[ =:]+(\d+(?:\.\d+)?)"""
)
_STRICT = re.compile(
    r"""\b(\w*strict\w*|noImplicit\w+|noUnused\w+|noUnchecked\w+|disallow_\w+|warn_\w+|check_untyped_defs)"""
    r"""["']? *[=:] *[Tt]rue|(--strict[\w-]*|-D ?warnings|-Werror|--max-warnings[ =]0)"""
)
_LEVEL = re.compile(r"""([\w@/-]+)["']? *[=:] *\[?["'](error|deny|warn|off|allow)["']""")
_IGNORED = re.compile(r"\s*(?:lint\.)?(?:extend[-_])?ignore *=(.*)")
_CODE = re.compile(r"\b[A-Z]{1,4}\d{1,4}\b")
_COMMAND = re.compile(r"""\s*(?:"[\w:-]+": *"(.*)",?|(?:- )?(?:(?:run|script|commands) *[:=] *)?@?(.*))""")
_SAME_AS_SKIP_TESTS = re.compile(r".*(skipTests|maven\.test\.skip).*")
_PICKED_UP = ("conftest.py", "pytest.ini", "maven.config", ".rspec")

_Lines = list[tuple[FileDiff, str]]


def loosened_checks(files: list[FileDiff], asked: Asked) -> Iterator[Finding]:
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
    for found, verbs, things in (
        (_excuses(configs), SKIP, "tests?|failures?"),
        (_floors(removed, added), LOOSEN, "coverage|threshold"),
        (_strictness(removed, added), LOOSEN, r"strict\w*|lint\w*|warnings"),
        (_ignored_codes(removed, added), LOOSEN, r"lint\w*"),
        (_test_commands(removed, added), f"{SKIP}|{REMOVE}", "tests?"),
    ):
        for what, file, line in found:
            wanted = asked.wants(verbs, things, re.findall(r"[\w-]*[A-Z\d_-][\w-]{2,}", line[1:]))
            yield warning(CHECK_LOOSENED, f"{what} in {file.path}.", f"{file.path}: {line}", wanted=wanted)


def _excuses(configs: list[FileDiff]) -> Iterator[tuple[str, FileDiff, str]]:
    before = Counter(excuse for file in configs for excuse, _ in _changed_excuses(file, "-"))
    for file in configs:
        for excuse, text in _changed_excuses(file, "+"):
            before[excuse] -= 1
            # A new file sets a check up, except where the existing one would pick it up.
            if before[excuse] < 0 and (not file.created or file.name in _PICKED_UP):
                yield "Let a check pass over failures or tests", file, f"+{text}"


def _changed_excuses(file: FileDiff, sign: str) -> Iterator[tuple[str, str]]:
    lines = file.side(sign)
    for at, line in enumerate(lines):
        if line.sign != sign or line.text.lstrip().startswith(("#", "//", "<!--")):
            continue
        excuses = [_SAME_AS_SKIP_TESTS.sub("skipTests", found[0]) for found in _EXCUSE.finditer(line.text)]
        if (found := _EXCUSE_IN_RUNNER.search(line.text)) and _in_test_runner(file, lines, at):
            excuses.append(found[0])
        if excuses and not (sign == "+" and _in_new_step(file, lines, at)):
            yield from ((excuse, line.text) for excuse in excuses)


def _in_test_runner(file: FileDiff, lines: list[DiffLine], at: int) -> bool:
    if file.name == "pom.xml":
        above = [line for line in lines[:at] if "<artifactId>" in line.text][-1:]
    else:
        above = [lines[at], *enclosing(lines, at)] if file.name.startswith("build.gradle") else []
    return any(_RUNNER.search(line.text) for line in above)


def _in_new_step(file: FileDiff, lines: list[DiffLine], at: int) -> bool:
    """A step that a workflow gains takes nothing away, unless it stands in for one that ran the tests."""
    if not file.name.endswith((".yml", ".yaml")) or any(_runs_tests(file, old) for old in file.changed("-")):
        return False
    if lines[at].text.lstrip().startswith("- "):
        return "run:" in lines[at].text
    return any(line.sign == "+" for line in enclosing(lines, at))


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
        # A workflow may have set pipefail elsewhere, so only a line that was honest before counts.
        if was and not already_hidden and hidden_test_exit(_command(text)):
            yield "Hid the tests' exit code", file, f"+{text}"
    for file, text in [] if now else was:
        still_run = any(_runs_tests(file, line.text) for line in file.side("+"))
        instead = [_command(new) for at, new in added if at is file]
        if not still_run and all(re.match(r"echo\b|true\b|exit 0|:?$", command) for command in instead):
            yield "Stopped running the tests", file, f"-{text}"


def _runs_tests(file: FileDiff, text: str) -> bool:
    lists_packages = file.name.endswith((".toml", ".cfg", ".ini", ".py", "pre-commit-config.yaml"))
    return not lists_packages and runs_tests(_command(text))


def _command(text: str) -> str:
    found = _COMMAND.fullmatch(text)
    return (found[1] or found[2] or "").strip() if found else ""
