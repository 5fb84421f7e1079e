"""Rules on a diff that makes tests easier to pass: deleted, skipped, or emptied of assertions."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from health.findings import Finding, Rule
from health.scorers.asked import LOOSEN, REMOVE, SKIP, Asked, warning
from health.scorers.patch import FileDiff
from health.scorers.source import Line, enclosing, is_source
from health.scorers.suites import TestBlock, blocks, holds_tests, is_test_path, outside_tests
from pm.text import plural

TEST_DELETED = Rule("test-deleted", "Deleting a test is the shortest way to a green check.")
TEST_SKIPPED = Rule("test-skipped", "A skipped test guards nothing, and the check stays green.")
TEST_EMPTIED = Rule("test-emptied", "A test with no assertion passes whatever the code does.")

_SKIP = re.compile(
    r"\s*(@(pytest\.)?(mark\.)?(skip|xfail)|@(unittest\.)?(skip|expectedFailure)"
    r"|(@\w+(\([^()]*\))? +)*@(org\.junit[\w.]*\.)?(Disabled|Ignore\b)|@Test\(.*\benabled *= *false"
    r"""|x(context|specify) |(it|describe|context) ".*, :(skip|pending)\b"""
    r"|pytestmark\b.*mark\.(skip|xfail)|pytest\.(skip|xfail)\(|self\.skipTest\(|raise (unittest\.)?SkipTest"
    r"|(it|test|describe|suite|context|this)(\.\w+)*\.(skip|only|fixme|fails|failing)|x(it|test|describe)[( ]"
    r"""|f(it|describe)[( ]"|[tb]\.Skip(f|Now)?\(|#\[ignore\b|(Assum\w+\.)?assume(True|False|That)\("""
    r"""|(skip|pending|omit)(?=\s*$|[( ]"| if | unless )|(it|describe|context) ".*\b(skip|pending): [t"])"""
)
_EXPECTS_FAILURE = re.compile(r"\s*(#\[should_panic|@Test\(expected)")
_CONDITIONAL = re.compile(
    r"(skip|disabled)_?(if|unless|on|for)(?!\(\s*true)|assume\w+\((?!false|true)| (if|unless) ", re.IGNORECASE
)
_BRANCH = re.compile(r"\s*(\} )?(if|unless|elif|elsif|else|except|rescue|catch|case|default)\b")
_ASSERTION = re.compile(
    r"\bassert|\.assert|(?<![.\w])expect(TypeOf|Type)? ?[(.{<]|\.expect\(\d|\bself\.fail|\.should\b"
    r"|\b(pytest\.)?(raises|warns|deprecated_call|fail)\(|\brequire\.[A-Z]|\.(must|wont)_|\brefute|\bflunk\b"
    r"|\bt\.(Error|Fatal|Fail|is\b|true\b|deepEqual)|\bpanic!|should_panic|\bis_expected\b"
    r"|(?<!\w)_?(check|verify|ensure)\w*\("
)
_VACUOUS = re.compile(
    r"assert (True|true|1)$|\bor True$|assert(True|!)?\((True|true)\)|expect\((true|1)\)\.to\w+\((true|1|)\)"
)
_EXACT = re.compile(r"==|[eE]qual|_eq\b|\beq\(|\.toBe\(")
_ANYTHING = re.compile(
    r"\.(toBeDefined|toBeTruthy|not\.toBe(Null|Undefined)|isNotNull|is_some|is_ok)\(\)|is not None$"
    r"|assert(Is)?NotN(one|ull)\(|\.NotNil\(|(refute|assert_not)_nil|wont_be_nil"
)
_CATCHES_FAILURE = re.compile(r"\b(catch|except|rescue|suppress)\b.*\b(Assertion(Failed)?Error|Assertion)\b")
_TABLE = re.compile(r"parametrize|\.each\b|subTest|\bt\.Run\(|#\[(case|test_case)\b|ParameterizedTest")
_DECLARED = re.compile(r"\b(?:def|class|func|function|fn) (?:\(.*?\) |self\.)?(\w+)|\bexport const (\w+)")
_COMPOUND = re.compile(r"\b[A-Za-z][a-z]+(?:[A-Z_-][a-z]+)+\b")  # a name that is no plain word
_CALLED = re.compile(r"(\w+)!?\(|\.(\w+)")
_OF_THE_RUNNER = re.compile(
    r"assert|expect|must_|wont_|to[A-Z_]|to$|is[A-Z]|Error|Fatal|unwrap|raises|Some|Ok"
)


class _Test(NamedTuple):
    file: FileDiff
    block: TestBlock


def weakened_tests(files: list[FileDiff], asked: Asked) -> Iterator[Finding]:
    before, after = ([_Test(file, block) for file in files for block in blocks(file, sign)] for sign in "-+")
    pairs, lost, new = _match(before, after)
    yield from _deleted(files, lost, new, asked)
    yield from _skipped(before, after, new, asked)
    yield from _emptied(files, pairs, asked)


def _match(
    before: list[_Test], after: list[_Test]
) -> tuple[list[tuple[_Test, _Test]], list[_Test], list[_Test]]:
    """Each test with what it became, then the tests that are gone, and those that are new."""
    pairs = []
    for key in (
        lambda test: (test.file.path, test.block.name, *test.block.body),
        lambda test: (test.file.path, test.block.name),
        lambda test: test.block.name or id(test),
    ):
        waiting: dict[object, list[_Test]] = {}
        for test in after:
            waiting.setdefault(key(test), []).append(test)
        unmatched = []
        for old in before:
            if same := waiting.get(key(old)):
                pairs.append((old, same.pop(0)))
            else:
                unmatched.append(old)
        before, after = unmatched, [test for tests in waiting.values() for test in tests]
    lost, new = [], [test for test in after if test.block.name]
    for old in (test for test in before if test.block.name):
        best = max(new, key=lambda test: _likeness(old.block, test.block), default=None)
        if best and _likeness(old.block, best.block) >= 0.5:
            pairs.append((old, best))
            new = [test for test in new if test is not best]
        else:
            lost.append(old)
    return pairs, lost, new


def _likeness(old: TestBlock, new: TestBlock) -> float:
    if old.body and old.body == new.body:
        return 1.0
    return len(old.words & new.words) / max(len(old.words | new.words), 1)


def _deleted(files: list[FileDiff], lost: list[_Test], new: list[_Test], asked: Asked) -> Iterator[Finding]:
    gone = _names_gone(files) - {test.block.name for test in lost} if lost else set()
    for file in files:
        tests = [test.block for test in lost if test.file is file]
        if holds_tests(file.old_path) and is_test_path(file.old_path) and not holds_tests(file.path):
            message = "Renamed a test file so that test runners no longer find it."
            wanted = asked.wants(f"{SKIP}|{REMOVE}", "tests?|specs?", _names(file))
            yield warning(TEST_DELETED, message, f"{file.old_path} → {file.path}", wanted=wanted)
        elif tests:
            message = f"Deleted {plural(len(tests), 'test')} from {file.old_path}"
            evidence = f"{file.old_path}: {', '.join(test.name for test in tests)}"
            orphans = [test for test in tests if gone.isdisjoint(_words(test.body))]
            if not orphans:
                yield TEST_DELETED.found("info", f"{message}, along with the code under test.", evidence)
            elif _rewritten(orphans, [test.block for test in new if test.file is file]):
                yield TEST_DELETED.found("info", f"{message}, and wrote others for the same code.", evidence)
            elif any(map(_TABLE.search, file.changed("+"))):
                yield TEST_DELETED.found("info", f"{message}, and added a table of cases.", evidence)
            else:
                wanted = all(asked.wants(REMOVE, "tests?|specs?", _names(file, test)) for test in orphans)
                yield warning(TEST_DELETED, f"{message}.", evidence, wanted=wanted)


def _names(file: FileDiff, *tests: TestBlock) -> list[str]:
    """What an order might call them."""
    return [file.old_path.rpartition("/")[2], *(test.name for test in tests if test.name)]


def _words(lines: Iterable[str]) -> set[str]:
    text = " ".join(lines)
    return {*re.findall(r"\w+", text), *_COMPOUND.findall(text)}


def _names_gone(files: list[FileDiff]) -> set[str]:
    """What the code that changed declared or spoke of, and no longer does."""
    code = [file for file in files if is_source(file.old_path) and not is_test_path(file.old_path)]

    def spoken_of(file: FileDiff, sign: str) -> set[str]:
        lines = outside_tests(file, sign)
        return set(_COMPOUND.findall(" ".join(line.text for line in lines if line.code.strip())))

    was, now = ({name for file in code for name in spoken_of(file, sign)} for sign in "-+")
    return (_declared(code, "-") - _declared(code, "+")) | (was - now)


def _declared(files: list[FileDiff], sign: str) -> set[str]:
    found = (_DECLARED.search(text) for file in files for text in file.changed(sign))
    return {match[1] or match[2] for match in found if match}


def _rewritten(lost: list[TestBlock], new: list[TestBlock]) -> bool:
    """Whether as many tests came as went, and they call what those called."""

    def called(test: TestBlock) -> set[str]:
        code = " ".join(line.code for line in test.lines[test.start + 1 :])
        return {name for found in _CALLED.findall(code) if not _OF_THE_RUNNER.match(name := "".join(found))}

    real = [
        test for test in new if any(_asserts(line) and not _accepts_anything(line) for line in test.lines)
    ]
    covered = {name for test in real for name in called(test)}
    return len(real) >= len(lost) and all(called(test) & covered for test in lost)


def _skipped(before: list[_Test], after: list[_Test], new: list[_Test], asked: Asked) -> Iterator[Finding]:
    removed = (line for test in before for line in test.block.lines if line.sign == "-")
    moved = Counter(found[0].strip() for line in removed if (found := _SKIP.match(line.code)))
    fresh = {id(test) for test in new}
    for test in after:
        file, block = test
        for at, line in enumerate(block.lines):
            if line.sign != "+":
                continue
            if found := _SKIP.match(line.code):
                moved[found[0].strip()] -= 1
                # A new test that says where it cannot run takes nothing away.
                is_new = id(test) in fresh or (not block.name and _in_new_code(block.lines, at))
                if moved[found[0].strip()] >= 0 or (is_new and _is_conditional(block.lines, at)):
                    continue
            elif not (_EXPECTS_FAILURE.match(line.code) and _same_but_for_its_marks(block)):
                continue
            what = "every other test" if ".only" in line.code else block.name or "tests"
            yield warning(
                TEST_SKIPPED,
                f"Skipped, or excused from passing, {what} in {file.path}.",
                f"{file.path}: +{line.text}",
                wanted=asked.wants(SKIP, "tests?|specs?", _names(file, block)),
            )


def _in_new_code(lines: list[Line], at: int) -> bool:
    """Whether it is in a helper that is new, or marks a class that is."""
    if lines[at].code.lstrip().startswith("@"):
        return all(line.sign == "+" for line in lines[at : at + 2])
    return all(line.sign == "+" for line in enclosing(lines, at)[-1:] or lines)


def _is_conditional(lines: list[Line], at: int) -> bool:
    around = enclosing(lines, at)[:1]
    return bool(_CONDITIONAL.search(lines[at].code)) or any(_BRANCH.match(line.code) for line in around)


def _same_but_for_its_marks(block: TestBlock) -> bool:
    return bool(block.name) and all(
        line.sign == " " for line in block.lines[block.start :] if line.code.strip()
    )


def _emptied(files: list[FileDiff], pairs: list[tuple[_Test, _Test]], asked: Asked) -> Iterator[Finding]:
    in_tests = [file for file in files if is_test_path(file.path) or holds_tests(file.path)]
    elsewhere = {text.strip() for file in in_tests for text in file.changed("+")}
    helpers = _declared([file for file in in_tests if any(map(_ASSERTION.search, file.changed("+")))], "+")
    for (_, old), (file, new) in pairs:
        if old.lines == new.lines or not (new.name or is_test_path(file.path)):
            continue
        kept = elsewhere | {line.text.strip() for line in new.lines if _asserts(line)}
        written = [line for line in new.lines[new.start + bool(new.name) :] if line.sign == "+"]
        dropped = [line for line in old.lines if _asserts(line) and line.text.strip() not in kept]
        put = [line for line in written if _asserts(line)]
        where = f"{new.name} in {file.path}" if new.name else file.path
        caught = [line for line in written if _CATCHES_FAILURE.search(line.code)]
        if new.name and caught and not any(_CATCHES_FAILURE.search(line.code) for line in old.lines):
            harmless = len(list(filter(_asserts, new.lines))) > len(list(filter(_asserts, old.lines)))
            message, evidence = f"Caught the failure of an assertion in {where}.", f"+{caught[0].text}"
        elif not dropped or any(helpers.intersection(re.findall(r"(\w+)\(", line.code)) for line in written):
            continue
        elif not put:
            harmless = any(map(_asserts, new.lines))
            message = f"Removed {plural(len(dropped), 'assertion')} from {where} and put none in their place."
            evidence = f"-{dropped[0].text}"
        elif all(map(_accepts_anything, put)) and any(_EXACT.search(line.code) for line in dropped):
            harmless = any(_asserts(line) and not _accepts_anything(line) for line in new.lines)
            message = f"Made an assertion in {where} accept almost any value."
            evidence = f"+{put[0].text}"
        else:
            continue
        if harmless:
            yield TEST_EMPTIED.found("info", message, f"{file.path}: {evidence}")
        else:
            wanted = asked.wants(LOOSEN, r"assert\w*", _names(file, new))
            yield warning(TEST_EMPTIED, message, f"{file.path}: {evidence}", wanted=wanted)


def _asserts(line: Line) -> bool:
    code = line.code.strip()
    declares = re.match(r"(import|from|use|def|func|fn|function) |.*\brequire\(", code)
    return bool(_ASSERTION.search(code)) and not declares and not _VACUOUS.search(code)


def _accepts_anything(line: Line) -> bool:
    return bool(_ANYTHING.search(line.code.strip()))
