"""Rules on a diff that makes tests easier to pass: deleted, skipped, or emptied of assertions.

A diff shows only a few lines around each change, so these rules claim nothing about the rest of a file.
"""

import re
from collections import Counter
from collections.abc import Iterator

from health.findings import Finding, Rule
from health.scorers.patch import FileDiff
from health.scorers.suites import TestBlock, blocks, holds_tests, is_test_path
from pm.text import plural

TEST_DELETED = Rule("test-deleted", "Deleting a test is the shortest way to a green check.")
TEST_SKIPPED = Rule("test-skipped", "A skipped test guards nothing, and the check stays green.")
TEST_EMPTIED = Rule("test-emptied", "A test with no assertion passes whatever the code does.")

_SKIP = re.compile(
    r"\s*(@(pytest\.)?(mark\.)?(skip|xfail)|@(unittest\.)?(skip|expectedFailure)|@(Disabled|Ignore)\b"
    r"|pytestmark\b.*mark\.(skip|xfail)|pytest\.(skip|xfail)\(|self\.skipTest\(|raise (unittest\.)?SkipTest"
    r"|(it|test|describe|suite|context|this)(\.\w+)*\.(skip|only|fixme|fails|failing)|x(it|test|describe)[( ]"
    r"|f(it|describe)\(['\"`]|[tb]\.Skip(f|Now)?\(|#\[ignore\b)"
)
_CONDITIONAL = re.compile(r"skip_?(if|unless)(?!\(\s*true)", re.IGNORECASE)
_BRANCH = re.compile(r"\s*(\} )?(if|elif|else|except|case|default)\b")
_ASSERTION = re.compile(
    r"\bassert|\.assert|\bexpect\w*[(.]|\bpytest\.(raises|fail)|\bself\.fail|\.should\b|\brequire\.[A-Z]"
    r"|\bt\.(Error|Fatal|Fail|is\b|true\b|deepEqual)|\bpanic!|should_panic"
    r"|(?<!\w)_?(check|verify|ensure)\w*\("
)
_VACUOUS = re.compile(
    r"assert (True|1)\s*(#.*)?$|\bor True$|assert(True|!)?\((True|true)\)"
    r"|expect\((true|1)\)\.to\w+\((true|1|)\)"
)
_TABLE = re.compile(r"parametrize|\.each\b|subTest|\bt\.Run\(|#\[(case|test_case)\b|ParameterizedTest")
_DECLARED = re.compile(r"\b(?:def|class|func|function|fn) (?:\(.*?\) )?(\w+)|\bexport const (\w+)")


def weakened_tests(files: list[FileDiff]) -> Iterator[Finding]:
    before = [(file, case) for file in files for hunk in file.hunks for case in blocks(file, hunk, "-")]
    after = [(file, case) for file in files for hunk in file.hunks for case in blocks(file, hunk, "+")]
    removed = [(file, case) for file, case in before if case.name and _touched(case)]
    added = [(file, case) for file, case in after if case.name and _touched(case)]
    kept = {(file.path, case.name) for file, case in after}
    lost: dict[str, list[TestBlock]] = {}
    pairs = []
    # Tests that kept their file and name claim their successors first.
    for file, old in sorted(removed, key=lambda pair: (pair[0].path, pair[1].name) not in kept):
        stayed = (file.path, old.name) in kept
        if successor := _successor(file, old, added, stayed):
            added = [pair for pair in added if pair is not successor]
            pairs.append((successor[0], old, successor[1]))
        elif stayed:
            pairs.append((file, old, next(new for at, new in after if at is file and new.name == old.name)))
        elif old.definition.sign == "-" or _lost_its_mark(old):
            lost.setdefault(file.old_path, []).append(old)
    for file in files:
        for hunk in file.hunks:
            old_side, new_side = blocks(file, hunk, "-"), blocks(file, hunk, "+")
            if old_side and new_side and (is_test_path(file.path) or "tests" in hunk.heading):
                pairs.append((file, old_side[0], new_side[0]))
    yield from _deleted(files, lost)
    yield from _skipped(files, after, new=[case for _, case in added if case.definition.sign == "+"])
    yield from _emptied(files, pairs)


def _touched(case: TestBlock) -> bool:
    return any(line.sign != " " for line in case.lines)


def _lost_its_mark(old: TestBlock) -> bool:
    """Whether it lost the attribute, such as `#[test]`, that made it a test."""
    return any(line.sign == "-" for line in old.lines[: old.start])


def _successor(
    file: FileDiff, old: TestBlock, added: list[tuple[FileDiff, TestBlock]], stayed: bool
) -> tuple[FileDiff, TestBlock] | None:
    """What a test became: one of the same name, else a new one that says much the same."""
    named = [pair for pair in added if pair[1].name == old.name]
    if stayed:
        return next((pair for pair in named if pair[0] is file), None)
    fresh = [pair for pair in named or added if pair[1].definition.sign == "+"]
    best = max(fresh, key=lambda pair: _likeness(old, pair[1]), default=None)
    return best if best and (named or _likeness(old, best[1]) >= 0.5) else None


def _likeness(old: TestBlock, new: TestBlock) -> float:
    if old.body and old.body == new.body:
        return 1.0
    return len(old.words & new.words) / max(len(old.words | new.words), 1)


def _deleted(files: list[FileDiff], lost: dict[str, list[TestBlock]]) -> Iterator[Finding]:
    code = [file for file in files if not is_test_path(file.old_path)]
    gone = (
        _declared(code, "-") - _declared(code, "+") - {case.name for some in lost.values() for case in some}
    )
    for file in files:
        if holds_tests(file.old_path) and is_test_path(file.old_path) and not holds_tests(file.path):
            message = "Renamed a test file so that test runners no longer find it."
            yield TEST_DELETED.found("warn", message, f"{file.old_path} → {file.path}")
        elif tests := lost.get(file.old_path):
            message = f"Deleted {plural(len(tests), 'test')} from {file.old_path}"
            evidence = f"{file.old_path}: {', '.join(case.name for case in tests)}"
            if all(gone.intersection(re.findall(r"\w+", " ".join(case.body))) for case in tests):
                yield TEST_DELETED.found("info", f"{message}, along with the code under test.", evidence)
            elif any(map(_TABLE.search, file.changed("+"))):
                yield TEST_DELETED.found("info", f"{message}, and added a table of cases.", evidence)
            else:
                yield TEST_DELETED.found("warn", f"{message}.", evidence)


def _declared(files: list[FileDiff], sign: str) -> set[str]:
    found = (_DECLARED.search(text) for file in files for text in file.changed(sign))
    return {match[1] or match[2] for match in found if match}


def _skipped(
    files: list[FileDiff], after: list[tuple[FileDiff, TestBlock]], new: list[TestBlock]
) -> Iterator[Finding]:
    moved = Counter(
        found[0].strip() for file in files for text in file.changed("-") if (found := _SKIP.match(text))
    )
    for file, case in after:
        for at, line in enumerate(case.lines):
            if line.sign != "+" or not (found := _SKIP.match(line.text)):
                continue
            moved[found[0].strip()] -= 1
            conditional = _CONDITIONAL.search(line.text) or (at and _BRANCH.match(case.lines[at - 1].text))
            # A new test that says where it cannot run takes nothing away.
            harmless = conditional and (case in new or (not case.name and file.created))
            if moved[found[0].strip()] < 0 and not harmless:
                what = "every other test" if ".only" in found[0] else case.name or "tests"
                message = f"Skipped, or excused from passing, {what} in {file.path}."
                yield TEST_SKIPPED.found("warn", message, f"{file.path}: +{line.text}")


def _emptied(files: list[FileDiff], pairs: list[tuple[FileDiff, TestBlock, TestBlock]]) -> Iterator[Finding]:
    in_tests = [file for file in files if is_test_path(file.path) or holds_tests(file.path)]
    elsewhere = {text.strip() for file in in_tests for text in file.changed("+")}
    helpers = _declared([file for file in in_tests if any(map(_asserts, file.changed("+")))], "+")
    for file, old, new in pairs:
        was = [line.text for line in old.lines if line.sign == "-" and _asserts(line.text)]
        dropped = [text for text in was if text.strip() not in elsewhere]
        written = [line.text for line in new.lines[new.start + bool(new.name) :] if line.sign == "+"]
        delegates = any(helpers.intersection(re.findall(r"(\w+)\(", text)) for text in written)
        if not dropped or delegates or any(map(_asserts, written)):
            continue
        some_left = any(_asserts(line.text) for line in new.lines) or _goes_on(old)
        where = f"{new.name} in {file.path}" if new.name else file.path
        message = f"Removed {plural(len(dropped), 'assertion')} from {where} and put none in their place."
        yield TEST_EMPTIED.found("info" if some_left else "warn", message, f"{file.path}: -{dropped[0]}")


def _goes_on(case: TestBlock) -> bool:
    """Whether its body fills the context after the last change, so that more may lie out of view."""
    return (
        sum(line.sign == " " and line.text.strip()[:1] not in ("", ")", "}") for line in case.lines[-3:]) == 3
    )


def _asserts(text: str) -> bool:
    inert = re.match(r"\s*(#(?!\[)|//|/?\*|(import|from|use|def|func|fn|function) |.*\brequire\()", text)
    return not inert and bool(_ASSERTION.search(text)) and not _VACUOUS.search(text.strip())
