"""Results by test, from a check's output and its JUnit reports. The person's command is never changed."""

import re
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from health.results.record import Results
from health.results.runners import READERS

# These make pytest and `go test` name the tests that passed. `go build` and the like ignore `-test.v`.
_ASKING = {"PYTEST_ADDOPTS": "-rfEpX", "GOFLAGS": "-test.v=true"}
_ASKED_FOR = re.compile(r"(?m)^(PASSED \S+::| *--- PASS: |=== (RUN|PAUSE|CONT|NAME) ).*\n?")
_FAILURE = re.compile(r"\b(errors?|fail(ed|ures?)?|fatal|panic)\b", re.IGNORECASE)
# What runners, and the programs that start them, say after any failed test.
_ECHO = re.compile(
    r"g?make(\[\d+\])?: |npm (error|ERR!)|\s*(ELIFECYCLE|ERR_PNPM)|error Command failed|error: script |FAIL$"
    r"|error: (Recipe|(doc)?test failed|\d+ targets? failed)|task: Failed|Snapshots: |ERROR: InvocationError"
    r"|\s*[\w.-]+: FAIL code|\s*evaluation failed|nox > "
)
_FAILED_ENVIRONMENT = re.compile(r"(?m)^\s*[\w.-]+: FAIL code|^nox > Session \S+ failed")
_LONGEST_LINE = 2000


def asking_for_names(env: Mapping[str, str]) -> dict[str, str]:
    """`env` for a check. Options that the person set come last, and so win."""
    return {**env, **{name: f"{option} {env.get(name, '')}".strip() for name, option in _ASKING.items()}}


def without_passes(output: str) -> str:
    """The lines that we asked for would crowd the failures out of the output's end."""
    return _ASKED_FOR.sub("", output)


def read_results(output: str, junit: Sequence[bytes] = ()) -> Results | None:
    """None if there is no sign of tests. `output` has no colours. A JUnit report outranks it."""
    output = "\n".join(line[:_LONGEST_LINE] for line in output.split("\n"))
    reports = [report for read in READERS if (report := read(output))]
    if not reports:
        return replace(_from_junit(junit), stray=_speak_of_failure(output)) if junit else None
    printed = _together([report.results for report in reports])
    results = _from_junit(junit) if junit else printed
    results.suites = max(results.suites, printed.suites)
    results.stray = _speak_of_failure(output[: min(report.start for report in reports)])
    results.stray += _FAILED_ENVIRONMENT.findall(output)
    later = _speak_of_failure(output[max(report.end for report in reports) :])
    if results.ran < printed.ran and len(results.failed) < len(printed.failed):
        results.gap = "the JUnit report leaves out tests that failed"
    results.gap = printed.gap or results.gap or ("something else failed after the tests" if later else "")
    return results


def _speak_of_failure(text: str) -> list[str]:
    """Without their numbers, which differ from run to run."""
    lines = (line for line in text.splitlines() if not _ECHO.match(line))
    said = (line for line in lines if _FAILURE.search(re.sub(r"(?i)\b(0|no) (errors?|fail\w+)", "", line)))
    return sorted({re.sub(r"0x[\da-f]+|\d+", "", line).strip() for line in said})


def _together(parts: Sequence[Results]) -> Results:
    return Results(
        passed=[name for part in parts for name in part.passed],
        failed=[name for part in parts for name in part.failed],
        ran=sum(part.ran for part in parts),
        files=[name for part in parts for name in part.files],
        suites=sum(part.suites for part in parts),
        gap=next((part.gap for part in parts if part.gap), ""),
    )


def _from_junit(reports: Sequence[bytes]) -> Results:
    from junitparser import JUnitXml, JUnitXmlError, TestCase  # only where the charter names a report

    results = Results(suites=len(reports))
    for report in reports:
        try:
            whole = JUnitXml.fromstring(report)
            # Node puts the tests that are in no group beside the suites.
            cases = list(whole.iterchildren(TestCase))  # type: ignore[no-untyped-call]
            cases += [case for suite in whole for case in suite]
        except (SyntaxError, JUnitXmlError, ValueError, LookupError):
            results.gap = "a JUnit report could not be read"
            continue
        for case in cases:
            name = " > ".join(filter(None, (case.classname, case.name)))
            if case.is_failure or case.is_error:
                results.failed.append(name)
            elif not case.is_skipped:
                results.passed.append(name)
    results.ran = len(results.passed) + len(results.failed)
    return results
