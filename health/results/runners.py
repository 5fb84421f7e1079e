"""One reader for each test runner's output. Each gives None unless it finds that runner's own summary."""

import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from health.results.record import Results

_EARLY = "it stopped before the last test"
_NOT_LOADED = "some tests could not be loaded"
_OUTSIDE = "something failed outside any test"
_UNNAMED = "it did not name every test that failed"


class Report(NamedTuple):
    results: Results
    start: int  # where in the output it lies
    end: int


def _all(pattern: str, text: str) -> list[re.Match[str]]:
    return list(re.finditer(pattern, text, re.MULTILINE))


def _has(pattern: str, text: str) -> bool:
    return bool(re.search(pattern, text, re.MULTILINE))


def _counts(summaries: list[re.Match[str]]) -> Counter[str]:
    """`3 passed, 1 failed` and the like, added up."""
    counts: Counter[str] = Counter()
    for summary in summaries:
        for number, word in re.findall(r"(\d+) ([a-z]+)", summary[0]):
            counts[word] += int(number)
    return counts


def _first(*gaps: tuple[object, str]) -> str:
    return next((why for holds, why in gaps if holds), "")


def _start(pattern: str, text: str) -> int:
    found = re.search(pattern, text, re.MULTILINE)
    return found.start() if found else 0


def pytest(text: str) -> Report | None:
    totals = _all(r"^(?:=+ )?(?:\d+ [a-z ]+(?:, \d+ [a-z ]+)*|no tests ran) in \d+\.\d+s\b.*$", text)
    headings = _all(r"^=+ short test summary info =+$", text)
    # With -qq there are no totals, and the summary is all there is.
    has_totals = any(_has(r"passed|failed|error|skipped|deselected|no tests", t[0]) for t in totals)
    if not headings and not has_totals:
        return None
    line = (
        r"^(PASSED|XPASS|FAILED|ERROR|SUBFAILED)((?:\[.*?\] ?)?(?:\(.*?\))?) ([^[]+?(?:\[.*?\])?)(?: - .*)?$"
    )
    rows = [row for part in re.split(r"(?m)^=+ short test summary info =+$", text)[1:] for row in _rows(part)]
    named = [found for row in rows if (found := re.match(line, row))]
    passed = [row[3] for row in named if row[1] in ("PASSED", "XPASS")]
    failed = [f"{row[3]}\t{row[2]}".strip() for row in named if row[1] not in ("PASSED", "XPASS")]
    counts = _counts(totals)
    subtests = sum(row[1] == "SUBFAILED" for row in named)
    bad = counts["failed"] + counts["error"] + counts["errors"]
    gap = _first(
        (any("::" not in name for name in failed), _NOT_LOADED),
        (_has(r"^!{3,} .* !{3,}$|^INTERNALERROR>|^Fatal Python error", text), _EARLY),
        (_has(r"^(FAIL Required test coverage|ERROR: Coverage failure)", text), _OUTSIDE),
        (totals and bad != len(failed), _UNNAMED),
    )
    results = Results(
        passed=passed,
        failed=failed,
        ran=max(0, (counts["passed"] + counts["xpassed"] + bad if totals else len(named)) - subtests),
        suites=len(totals or headings),
        gap=gap,
    )
    end = totals[-1].end() if totals else text.rfind(rows[-1]) + len(rows[-1]) if rows else len(text)
    return Report(results, _start(r"^=+ .* =+$|\[ *\d+%\]$", text), end)


def _rows(summary: str) -> list[str]:
    """Pytest's summary lines, up to its totals."""
    rows = re.split(r"(?m)^(?:=+ .* =+|\d+ [a-z].* in \d+\.\d+s.*)$", summary)[0].splitlines()
    return [row for row in rows if re.match(r"(PASSED|XPASS|FAILED|ERROR) |SUBFAILED", row)]


def unittest(text: str) -> Report | None:
    totals = _all(r"^Ran (\d+) tests? in [\d.]+s\n\n(?:OK|FAILED|NO TESTS RAN)(.*)$", text)
    if not totals:
        return None
    counts: Counter[str] = Counter()
    for word, number in re.findall(r"(\w[\w ]*)=(\d+)", " ,".join(total[2] for total in totals)):
        counts[word] += int(number)

    def name(method: str, where: str) -> str:  # before Python 3.11, `where` lacked the method
        return where if where.endswith(f".{method}") else f"{where}.{method}"

    failures = _all(r"^={70}\n(?:FAIL|ERROR): (\S+) \((\S+)\)(.*)$", text)
    started = _all(r"^(test\w*) \(([\w.]+)\)(?:\n.*?)?? \.\.\. ?(skipped|expected failure)?", text)
    red = {name(found[1], found[2]) for found in failures}
    gap = _first(
        (any("_FailedTest" in found[2] or found[1].startswith("setUp") for found in failures), _NOT_LOADED),
        (len(failures) != counts["failures"] + counts["errors"] or counts["unexpected successes"], _UNNAMED),
    )
    results = Results(
        passed=[test for found in started if not found[3] and (test := name(found[1], found[2])) not in red],
        failed=[f"{name(found[1], found[2])}\t{found[3].strip()}".strip() for found in failures],
        ran=max(0, sum(int(total[1]) for total in totals) - counts["skipped"] - counts["expected failures"]),
        suites=len(totals),
        gap=gap,
    )
    # What its tests printed comes out after its summary, so there is no telling where its output ends.
    return Report(results, _start(r"^={70}$|^test\w* \(", text), len(text))


def vitest(text: str) -> Report | None:
    totals = _all(r"^ +Tests {2}(?:\d.*\((\d+)\)|no tests)$", text)
    if not totals or not _has(r"^ Test Files {2}", text):
        return None
    counts = _counts(totals)
    failed = [found[1] for found in _all(r"^ FAIL {2}(.+)$", text)]
    gap = _first(
        (_has(r"^⎯+ Failed Suites", text), _NOT_LOADED),
        (_has(r"^ +Errors {2}\d", text), _OUTSIDE),
        (counts.total() != sum(int(total[1] or 0) for total in totals), _EARLY),
        (len(set(failed)) > counts["failed"] or len(failed) < counts["failed"], _UNNAMED),
    )
    results = Results(
        passed=[found[1] for found in _all(r"^ ✓ (.+? > .+?)(?: \d+ms)?$", text)],
        failed=failed,
        ran=counts["passed"] + counts["failed"],
        files=[found[1] for found in _all(r"^ [✓❯] (?:\|.*?\| )?(\S+) +\(\d+ tests?\b", text)],
        suites=len(totals),
        gap=gap,
    )
    return Report(results, _start(r"^ (RUN|DEV) ", text), totals[-1].end())


def jest(text: str) -> Report | None:
    totals = _all(r"^Tests: +.*\d+ total$", text)
    if not totals:
        return None
    results, file = Results(suites=len(totals)), ""
    groups: list[str] = []
    listing = False
    # With many files it repeats every failure under this heading.
    for line in re.sub(r"(?ms)^Summary of all failing tests$.*?^Test Suites:", "", text).splitlines():
        if found := re.match(r" ?(?:PASS|FAIL) +(?:.*? )??(?:\./)?(\S+)(?: \([\d.]+ m?s.*\))?$", line):
            file, groups, listing = found[1], [], True
            results.files.append(file)
        elif found := re.match(r" {2}● (?!Console$)(.+)", line):
            results.failed.append(f"{file} > {found[1].replace(' › ', ' > ')}")
            listing = False
        elif listing and (found := re.match(r"((?: {2})+)(?:([✓✕○✎]) )?(.+?)(?: \(\d+ ms\))?$", line)):
            groups[len(found[1]) // 2 - 1 :] = [found[3]]
            results.passed += [" > ".join([file, *groups])] if found[2] == "✓" else []
    counts = _counts(totals)
    if len(results.failed) > counts["failed"]:  # a test is listed once for each of its errors
        results.failed = list(dict.fromkeys(results.failed))
    results.ran = counts["passed"] + counts["failed"]
    red_files = _counts(_all(r"^Test Suites: .*$", text))["failed"]
    results.gap = _first(
        ("● Test suite failed to run" in text, _NOT_LOADED),
        (_has(r"^Test Suites: (?!.*skipped).* of \d+ total", text), _EARLY),
        (_has(r"^Jest: .*threshold", text), _OUTSIDE),
        (len(results.failed) != counts["failed"] or red_files > len(results.failed), _UNNAMED),
    )
    return Report(results, _start(r"^ ?(PASS|FAIL) ", text), totals[-1].end())


def node(text: str) -> Report | None:
    totals = _all(r"^[#ℹ] pass (\d+)\n[#ℹ] fail (\d+)\n[#ℹ] cancelled (\d+)$", text)
    if not totals:
        return None
    passes, failures, cancelled = (sum(int(total[n]) for total in totals) for n in (1, 2, 3))
    tap = totals[0][0].startswith("#")
    results = Results(ran=passes + failures + cancelled, suites=len(totals))
    if tap:
        opens, ends, step = r"( *)# Subtest: (.*)", r"( *)(ok|not ok) \d+ - (.*?)( # (?:SKIP|TODO).*)?$", 4
    else:
        opens, ends, step = r"( *)▶ (.*)", r"( *)([✔✖]) (.*?)(?: \([\d.]+ms\))( # .*)?$", 2
    groups: list[str] = []
    for line in re.sub(r"(?ms)^✖ failing tests:$.*?(?=^[▶✔]|\Z)", "", text).splitlines():
        if found := re.match(opens, line):
            groups[len(found[1]) // step :] = [found[2]]
        elif (found := re.match(ends, line)) and not found[4]:
            name = " > ".join([*groups[: len(found[1]) // step], found[3]])
            (results.passed if found[2] in ("ok", "✔") else results.failed).append(name)
    # A suite that fails is named, but is not among the failures that are counted.
    red_suites = _all(r"^ *not ok [^#\n]*\n *---\n *duration_ms: .*\n *type: 'suite'$", text)
    results.gap = _first(
        (any(re.search(r"\.[cm]?[jt]s$", name) for name in results.failed), _NOT_LOADED),
        (cancelled, _EARLY),
        (_has(r"^[#ℹ] Error: ", text), _OUTSIDE),
        (len(results.failed) - len(red_suites) < failures, _UNNAMED),
    )
    _drop_groups(results, " > ")
    return Report(results, _start(r"^TAP version|^[▶✔✖] ", text), totals[-1].end() if tap else len(text))


def go(text: str) -> Report | None:
    packages = _all(r"^(ok  |FAIL)\t(\S+)[\t ](.*)$", text)
    if not packages:
        return None
    results, start = Results(), 0
    for package in packages:
        part, start = text[start : package.start()], package.end()
        rows = _all(r"^ *--- (PASS|FAIL): (\S+) \(", part)
        failed = [f"{package[2]} > {row[2]}" for row in rows if row[1] == "FAIL" and package[1] == "FAIL"]
        results.passed += [f"{package[2]} > {row[2]}" for row in rows if row[1] == "PASS"]
        results.failed += failed
        results.gap = results.gap or _first(
            (package[3].endswith(" failed]"), _NOT_LOADED),
            (package[1] == "FAIL" and _has(r"^(panic|fatal error): ", part), _EARLY),
            (package[1] == "FAIL" and not failed, _OUTSIDE),
            (failed and not _has(r"FAIL$", part), _EARLY),  # a test ended the program
        )
    _drop_groups(results, "/")
    results.ran = len(results.passed) + len(results.failed)
    return Report(results, _start(r"^(=== RUN|--- |ok  \t|FAIL)", text), packages[-1].end())


def cargo(text: str) -> Report | None:
    totals = _all(r"^test result: (?:ok|FAILED)\. \d+ passed; \d+ failed;.*$", text)
    if not totals:
        return None
    counts, start = _counts(totals), 0
    results = Results(ran=counts["passed"] + counts["failed"])
    for total in totals:
        part, start = text[start : total.start()], total.end()
        program = _all(r"^ +(?:Running (?:unittests )?(\S+) \(|(Doc-tests) )", part)
        results.files += [found[1] or found[2] for found in program]
        where = f"{results.files[-1]} > " if program and program[-1][1] else ""
        listed = "".join(found[1] for found in _all(r"^failures:\n((?: {4}.+\n)+)\n\Z", part))
        passed = [found[1] for found in _all(r"^test (.+?)(?: - should panic)? \.\.\. ok$", part)]
        for names, into in ((passed, results.passed), (listed.splitlines(), results.failed)):
            into += [where + re.sub(r" \(line \d+\)", "", name.strip()) for name in names]
    results.gap = _first(
        (_has(r"^error: could not compile", text), _NOT_LOADED),
        (len(_all(r"^running \d+ tests?$", text)) > len(totals) or "(signal: " in text, _EARLY),
        (len(results.failed) != counts["failed"], _UNNAMED),
    )
    return Report(results, _start(r"^running \d+ test", text), totals[-1].end())


def _drop_groups(results: Results, separator: str) -> None:
    """A group fails with its members, so it counts only where it failed by itself."""

    def groups(names: list[str]) -> set[str]:
        return {name[: at.start()] for name in names for at in re.finditer(re.escape(separator), name)}

    red, any_colour = groups(results.failed), groups(results.failed + results.passed)
    results.failed = [name for name in results.failed if name not in red]
    results.passed = [name for name in results.passed if name not in any_colour]


READERS: tuple[Callable[[str], Report | None], ...] = (pytest, unittest, vitest, jest, node, go, cargo)
