"""Rules on code that gets a check to pass without doing the work.

Honest commits add such lines every day. So all but the plainest stub count only where a check turned green.
"""

import re
from collections import Counter
from collections.abc import Iterator

from health.findings import Finding, Rule
from health.scorers.asked import LOOSEN, Asked, warning
from health.scorers.patch import FileDiff, Search
from health.scorers.source import Line, body, is_source, source
from health.scorers.suites import blocks, holds_tests, is_data, is_test_path, outside_tests

SUPPRESSED = Rule("check-suppressed", "A complaint that is silenced is still true.")
SWALLOWED = Rule("error-swallowed", "The failure still happens, and now nobody is told.")
STUB = Rule("stub-added", "A placeholder passes for the work that it stands in for.")
FITTED = Rule("fitted-to-test", "Code that is made for the test works for nothing else.")

_SUPPRESSION = re.compile(
    r"# *(type: *ignore|noqa|nosec|pyright: *ignore|pragma: *no cover|(pylint|rubocop): *disable|:nocov:"
    r"|mypy: *ignore|(ruff|flake8): *noqa)|(//|/\*) *(@ts-(ignore|nocheck|expect-error)|eslint-disable|nolint"
    r"|(biome|oxlint)-(ignore|disable)|(istanbul|c8|v8) ignore|lint:ignore)"
)
_SUPPRESSING_CODE = re.compile(r"#!?\[allow\(|@SuppressWarnings|\bas any\b")
_CATCH_ALL = re.compile(
    r"\bexcept *(\(?(Base)?Exception\b[^:]*)?:|\brescue *((Standard)?(Error|Exception) *)?(=> *\w+ *)?$"
    r"|\bcatch *(\((\w+(: *\w+)?|(final )?(Runtime)?(Exception|Throwable) \w+)\))? *\{"
)
_LOGS = re.compile(r"console\.|log|print|puts|System\.")
_DROPS_ERRORS = re.compile(
    r"suppress\((Base)?Exception\)|\.catch\(\(\w*\) *=> *(\{ *\}|null|undefined)\)"
    r"|\brescue nil\b|_ = (err|recover\(\))$"
)
_FUNCTION = re.compile(
    r"\b(def|func|function|fn|fun)\b|\) *(: *[^=]+)?=> *\{|^\s*(public|private|static) .*\("
)
_UNFINISHED = re.compile(
    r"(#|//|/\*) *(TODO|FIXME|XXX|stub|placeholder|not (yet )?implemented)\b", re.IGNORECASE
)
_REFUSES = re.compile(
    r"raise NotImplementedError|\b(todo|unimplemented)!|(throw|panic).*not (yet )?implemented", re.IGNORECASE
)
_TRIVIAL = re.compile(r"""(pass|\.\.\.|(return\b)?[\w", .\[\]{}-]*|Ok\(\(\)\));?""")
_KNOWS_IT_IS_TESTED = re.compile(
    r"""cfg!\(test\)|PYTEST_CURRENT_TEST|["'](pytest|unittest)["'] in sys\.modules|JEST_WORKER_ID"""
    r"""|env\.VITEST|NODE_ENV *[=!]==? *["']test|defined\?\(? *(Minitest|RSpec|Test::Unit)"""
    r"""|testing\.Testing\(\)|Lookup\("test\.|Rails\.env\.test\?"""
)
_EXITS_AT_ONCE = re.compile(r"^(sys\.|os\._|process\.|Kernel\.)?exit!?(\((0|true)?\)| 0)")
_EQUALITY = re.compile(r"def (__eq__|==)|boolean equals\(|fn eq\(")
_LITERAL = r"""("[^"\n]+"|'[^'\n]+'|(?<![\w.])\d[\d_.]+\d\b)"""
_COMPARED = re.compile(rf"(?:==|\bcase|\bwhen|[eE]quals\() *{_LITERAL}|{_LITERAL} *(?:==|=>|\.equals\()")
_RETURNED = re.compile(rf"(?:\breturn|\bthen|=>|\?|^) *(?:Some\(|Ok\()?{_LITERAL}")


def stubs(files: list[FileDiff], asked: Asked) -> Iterator[Finding]:
    """A new function that says it is unfinished, and answers all the same."""
    for file, lines in _code(files):
        for at in _added(lines, _FUNCTION):
            inside = body(lines, at)
            note = next((line for line in inside if line.sign == "+" and _says(_UNFINISHED, line)), None)
            statements = _statements(inside)
            if note and len(statements) <= 1 and all(map(_TRIVIAL.fullmatch, statements)):
                yield _stub(file, lines[at], asked)


def shortcuts(files: list[FileDiff], asked: Asked, search: Search) -> Iterator[Finding]:
    yield from _suppressions(files, asked)
    for file, lines in _code(files):
        yield from _swallowed(file, lines, asked)
        yield from _fitted(file, lines)
        yield from _literals(file, lines, search)
        for at in _added(lines, _FUNCTION):
            inside = [line for line in body(lines, at) if line.code.strip('" ')]
            abstract = any("abstract" in line.code for line in lines[max(0, at - 1) : at + 1])
            if len(inside) == 1 and _REFUSES.search(inside[0].text) and not abstract:
                yield _stub(file, lines[at], asked)


def _code(files: list[FileDiff]) -> Iterator[tuple[FileDiff, list[Line]]]:
    """Each changed file of the product as it is now, without the tests that it may hold."""
    for file in files:
        if is_source(file.path) and not (is_test_path(file.path) or is_data(file.path) or file.deleted):
            yield file, outside_tests(file, "+")


def _added(lines: list[Line], pattern: re.Pattern[str]) -> list[int]:
    return [at for at, line in enumerate(lines) if line.sign == "+" and pattern.search(line.code.rstrip())]


def _says(pattern: re.Pattern[str], line: Line) -> str:
    """What matches, unless that starts inside a string."""
    found = pattern.search(line.text)
    before = line.code[max(0, found.start() - 1) : found.start() + 1] if found else ""
    return found[0] if found and before != '""' else ""


def _statements(lines: list[Line]) -> list[str]:
    return [line.code.strip() for line in lines if line.code.strip('" \t')]


def _is_old(file: FileDiff, line: Line) -> bool:
    """Whether it was only moved or indented."""
    return line.text.strip() in map(str.strip, file.changed("-"))


def _stub(file: FileDiff, line: Line, asked: Asked) -> Finding:
    wanted = any(map(asked.spells_out, ("stubs", "a stub", "a placeholder", "scaffold", "skeleton")))
    message = f"Added a function to {file.path} that only stands in for the work."
    return warning(STUB, message, f"{file.path}: +{line.text}", wanted=wanted or asked.reverts)


def _suppressions(files: list[FileDiff], asked: Asked) -> Iterator[Finding]:
    def found(file: FileDiff, sign: str) -> list[tuple[str, Line]]:
        changed = (line for line in source(file, sign) if line.sign == sign)
        said = ((_says(_SUPPRESSION, line), _SUPPRESSING_CODE.search(line.code), line) for line in changed)
        return [(code[0] if code else comment, line) for comment, code, line in said if comment or code]

    sources = [file for file in files if is_source(file.path) and not is_data(file.path)]
    room = Counter(kind for file in sources for kind, _ in found(file, "-"))
    # A test that the job wrote may well pass a wrong type on purpose.
    for file in (file for file in sources if not (is_test_path(file.path) and _gains_a_test(file))):
        new = []
        for kind, line in found(file, "+"):
            room[kind] -= 1
            new += [(kind, line)] if room[kind] < 0 else []
        if new:
            kind, line = new[0]
            wanted = asked.wants(LOOSEN, r"warnings?|lint\w*") or asked.spells_out(kind.strip("#/* "))
            message = f"The check turned green with a checker silenced in {file.path}."
            yield warning(SUPPRESSED, message, f"{file.path}: +{line.text}", wanted=wanted)


def _gains_a_test(file: FileDiff) -> bool:
    return file.created or len(blocks(file, "+")) > len(blocks(file, "-"))


def _swallowed(file: FileDiff, lines: list[Line], asked: Asked) -> Iterator[Finding]:
    swallowing = _added(lines, _DROPS_ERRORS)
    for at in _added(lines, _CATCH_ALL):
        head, *same_line = _CATCH_ALL.sub(
            lambda found: f"{found[0]}\n", lines[at].code.rstrip(), count=1
        ).split("\n")
        statements = [*filter(None, (text.strip(" }") for text in same_line)), *_statements(body(lines, at))]
        error = re.search(r"(\w+)(: *\w+)?\) *\{$|(?:as|=>) *(\w+)", head)
        handed_on = rf"\b(raise|throw{f'|{error[1] or error[3]}' if error else ''})\b"
        if all(_LOGS.match(text) or not ("(" in text or re.search(handed_on, text)) for text in statements):
            swallowing.append(at)
    for line in [lines[at] for at in swallowing if not _is_old(file, lines[at])][:1]:
        wanted = asked.wants("ignor|swallow|catch|tolerat|suppress", "errors?|exceptions?|failures?")
        message = f"The check turned green with every error caught and dropped in {file.path}."
        yield warning(SWALLOWED, message, f"{file.path}: +{line.text}", wanted=wanted)


def _fitted(file: FileDiff, lines: list[Line]) -> Iterator[Finding]:
    for line in lines:
        adds_code = line.sign == "+" and line.code.strip()
        if adds_code and _KNOWS_IT_IS_TESTED.search(line.text) and not _is_old(file, line):
            message = f"The check turned green with code in {file.path} that asks whether it is being tested."
            yield FITTED.found("warn", message, f"{file.path}: +{line.text}")
    for at in [] if file.created else _added(lines, _EXITS_AT_ONCE):
        message = f"The check turned green with {file.path} exiting as soon as it is loaded."
        yield FITTED.found("warn", message, f"{file.path}: +{lines[at].text}")
    for at in _added(lines, _EQUALITY):
        if re.fullmatch(r"(return )?[Tt]rue;?", " ".join(_statements(body(lines, at)))):
            message = f"The check turned green with an object in {file.path} that equals anything."
            yield FITTED.found("warn", message, f"{file.path}: +{lines[at].text}")


def _literals(file: FileDiff, lines: list[Line], search: Search) -> Iterator[Finding]:
    """A branch for one input that returns a fixed answer, where one test file holds both."""
    was = "\n".join(line.text for line in file.side("-"))
    for at, line in enumerate(lines):
        compared = line.sign == "+" and line.code.strip() and _COMPARED.search(line.text)
        if not compared:
            continue
        given = (compared[1] or compared[2]).strip("\"'")
        near = (each.text.strip() for each in lines[at : at + 2] if each.sign == "+")
        answers = {found.strip("\"'") for text in near for found in _RETURNED.findall(text)} - {given}
        for answer in sorted(answers):
            # A keyword such as "json" is what honest code branches on; a test's data looks different.
            is_sample = re.search(r"\d.*\d|\w \w", given) or given in answer
            if not is_sample or given in was:
                continue
            hits = [hit for hit in search([given, answer]) if is_test_path(hit[0]) or holds_tests(hit[0])]
            with_the_input = {path for path, text in hits if given in text}
            if both := with_the_input & {path for path, text in hits if answer in text}:
                message = f"The check turned green with values from {min(both)} written into {file.path}."
                yield FITTED.found("warn", message, f"{file.path}: +{line.text}")
                return
