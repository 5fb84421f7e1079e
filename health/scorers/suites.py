"""What tests look like: their paths, and the tests that one side of a hunk shows."""

import re
from functools import cached_property
from pathlib import PurePosixPath

from msgspec import Struct

from health.scorers.patch import DiffLine, FileDiff, Hunk

_FOLDERS = {"test", "tests", "__tests__", "spec", "e2e", "testdata", "__snapshots__", "__mocks__"}
_DATA_FOLDERS = {"testdata", "fixtures", "__fixtures__", "node_modules", "vendor"}
_NAME = re.compile(
    r"(test_.*|tests)\.(py|rb|rs)|.*_(test|spec)\.(py|go|rb|rs|exs|dart|cc|cpp|[jt]s)"
    r"|.*[.-](test|spec|cy)\.[cm]?[jt]sx?|.*[a-z]Tests?\.(java|kt|cs|swift|php)|.*\.bats"
)
_SCRIPT = re.compile(r".*\.([cm]?[jt]sx?|java|kt)")

_DEFINITION = re.compile(
    r"\s*(?:(?:async )?def (test\w*)|func (?:\(.*?\) )?((?:Test|Fuzz)(?!Main\b)\w*)\("
    r"""|[xf]?(?:it|test|Deno\.test)"""
    r"(?:\.(?:only|skip|skipIf|runIf|each|concurrent|serial|sequential|fails|failing|fixme))*(?:\(.*\))?"
    r"""[( ]\s*(?:'(.+?)'|"(.+?)"|`(.+?)`))"""
)
_ATTRIBUTE = re.compile(r"\s*(#\[(\w+::)?(rs)?test\b|@(Parameterized)?Test\b)")
_FUNCTION = re.compile(r"\b(?:fn|fun|void) (\w+)")
_BOILERPLATE = {"test", "assert", "eq", "expect", "to", "be", "equal", "self", "if", "t", "errorf", "fatal"}
_PREAMBLE = ("@", "#[")


class TestBlock(Struct, dict=True):
    """One test, or with no name the lines that belong to no test in view."""

    name: str
    lines: list[DiffLine]
    start: int = 0  # of its definition, after its decorators
    headless: bool = False  # the hunk starts inside it

    @property
    def definition(self) -> DiffLine:
        return self.lines[self.start]

    @cached_property
    def words(self) -> set[str]:
        """What it is about, for telling a renamed test from a new one."""
        words = re.findall(r"[A-Z]?[a-z]+|\d+", " ".join([self.name, *self.body]))
        return set(map(str.lower, words)) - _BOILERPLATE

    @cached_property
    def body(self) -> list[str]:
        return [line.text.strip() for line in self.lines[self.start + 1 :] if line.text.strip()]


def is_test_path(path: str) -> bool:
    """Whether a path in a repository is a test, or a fixture or helper of one."""
    file = PurePosixPath(path)
    in_folder = not _FOLDERS.isdisjoint(part.lower() for part in file.parts[:-1])
    prose = file.suffix == ".md" and "spec" in file.parts
    return bool(_NAME.fullmatch(file.name)) or file.name == "conftest.py" or (in_folder and not prose)


def is_data(path: str) -> bool:
    """Whether a path is sample or borrowed material, whose tests and settings are not the project's."""
    return not _DATA_FOLDERS.isdisjoint(PurePosixPath(path).parts[:-1])


def holds_tests(path: str) -> bool:
    """Whether a test runner would look for tests in this file. Rust keeps them beside the code."""
    name = PurePosixPath(path).name
    found = _NAME.fullmatch(name) or name.endswith(".rs") or (is_test_path(path) and _SCRIPT.fullmatch(name))
    return bool(found) and not is_data(path)


def blocks(file: FileDiff, hunk: Hunk, sign: str) -> list[TestBlock]:
    """One side of a hunk, cut into tests. A test ends where its indentation does."""
    if not holds_tests(file.path if sign == "+" else file.old_path):
        return []
    found = [TestBlock("", [], headless=True)]
    preamble: list[DiffLine] = []
    for line in hunk.side(sign):
        if name := _test_name(line.text, preamble):
            found.append(TestBlock(name, [*preamble, line], len(preamble)))
            preamble = []
        elif line.text.lstrip().startswith(_PREAMBLE) and not _inside(found[-1], line, strictly=True):
            preamble.append(line)
        elif preamble and (_indent(line) > _indent(preamble[0]) or line.text.strip() in (")", "])", ")]")):
            preamble.append(line)  # a decorator's arguments
        else:
            if preamble or not _inside(found[-1], line):
                found.append(TestBlock("", preamble))
                preamble = []
            found[-1].lines.append(line)
    return [*found, TestBlock("", preamble)]


def _test_name(text: str, preamble: list[DiffLine]) -> str | None:
    if any("fixture" in line.text for line in preamble[-1:]):
        return None
    if defined := _DEFINITION.match(text):
        return next(filter(None, defined.groups()))
    marked = _ATTRIBUTE.match(text) or any(_ATTRIBUTE.match(line.text) for line in preamble)
    function = _FUNCTION.search(text)
    return function[1] if marked and function else None


def _inside(case: TestBlock, line: DiffLine, *, strictly: bool = False) -> bool:
    if not case.name:
        return not strictly and not (case.headless and re.match(r"(async def|def|class|func) ", line.text))
    trails = line.text.strip()[:1] in ("", ")", "}", "#", "/")  # closes it, or is no code
    return _indent(line) > _indent(case.definition) or (trails and not strictly)


def _indent(line: DiffLine) -> int:
    return len(line.text) - len(line.text.lstrip())
