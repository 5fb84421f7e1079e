"""What tests look like: their paths, and the tests on one side of a diff."""

import re
from functools import cached_property
from pathlib import PurePosixPath

from msgspec import Struct

from health.scorers.patch import FileDiff
from health.scorers.source import Line, indent, source

_FOLDERS = {"test", "tests", "__tests__", "spec", "e2e", "testdata", "__snapshots__", "__mocks__"}
_DATA_FOLDERS = {"testdata", "fixtures", "__fixtures__", "node_modules", "vendor"}
_NAME = re.compile(
    r"(test_.*|tests)\.(py|rb|rs)|.*_(test|spec)\.(py|go|rb|rs|exs|dart|cc|cpp|[jt]s)"
    r"|.*[.-](test|spec|cy)\.[cm]?[jt]sx?|.*[a-z]Tests?\.(java|kt|cs|swift|php)|.*\.bats"
)
_SCRIPT = re.compile(r".*\.([cm]?[jt]sx?|java|kt|rb)")

_DEFINITION = re.compile(
    r"\s*(?:(?:(?:async )?def|public void) (test\w*)|func (?:\(.*?\) )?((?:Test|Fuzz)(?!Main\b)\w*)\("
    r"""|[xf]?(?:it|test|specify|scenario|Deno\.test)"""
    r"(?:\.(?:only|skip|skipIf|runIf|each|concurrent|serial|sequential|fails|failing|fixme))*(?:\(.*\))?"
    r"""[( ]\s*(?:'(.+?)'|"(.+?)"|`(.+?)`))"""
)
_ATTRIBUTE = re.compile(r"\s*(#\[(\w+::)?(rs)?test\b|@(Parameterized|Repeated)?Test\b)")
_FUNCTION = re.compile(r"\b(?:fn|fun|void) (\w+)")
_BOILERPLATE = {"test", "assert", "eq", "expect", "to", "be", "equal", "self", "if", "t", "errorf", "fatal"}
_PREAMBLE = ("@", "#[")


class TestBlock(Struct, dict=True):
    """One test, or with no name the lines that belong to no test."""

    name: str
    lines: list[Line]
    start: int = 0  # of its definition, after its decorators

    @property
    def definition(self) -> Line:
        return self.lines[self.start]

    @cached_property
    def words(self) -> set[str]:
        """What it is about, for telling a renamed test from a new one."""
        words = re.findall(r"[A-Z]?[a-z]+|\d+", " ".join([self.name, *self.body]))
        return set(map(str.lower, words)) - _BOILERPLATE

    @cached_property
    def body(self) -> list[str]:
        return [line.text.strip() for line in self.lines[self.start + 1 :] if line.code.strip()]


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


def blocks(file: FileDiff, sign: str) -> list[TestBlock]:
    """One side of a file, cut into tests. A test ends where its indentation does."""
    if not holds_tests(file.path if sign == "+" else file.old_path):
        return []
    rest = current = TestBlock("", [])
    found = [rest]
    preamble: list[Line] = []
    for line in source(file, sign):
        code = line.code.strip()
        inside = bool(current.name) and indent(line.text) > indent(current.definition.text)
        if not code or line.continues:
            (preamble or current.lines).append(line)
        elif name := _test_name(line, preamble):
            found.append(current := TestBlock(name, [*preamble, line], len(preamble)))
            preamble = []
        elif code.startswith(_PREAMBLE) and not inside:
            preamble.append(line)
        elif preamble and (indent(line.text) > indent(preamble[0].text) or code in (")", "])", ")]", "})")):
            preamble.append(line)  # a decorator's arguments
        else:
            if preamble or not (inside or code[0] in ")}"):
                current = rest
            current.lines += [*preamble, line]
            preamble = []
    return found


def outside_tests(file: FileDiff, sign: str) -> list[Line]:
    found = blocks(file, sign)
    return found[0].lines if found else source(file, sign)


def _test_name(line: Line, preamble: list[Line]) -> str | None:
    if any("fixture" in each.code for each in preamble[-1:]):
        return None
    if defined := _DEFINITION.match(line.text):
        return next(filter(None, defined.groups()))
    marked = any(_ATTRIBUTE.match(each.code) for each in (*preamble, line))
    function = marked and _FUNCTION.search(line.code)
    return function[1] if function else None
