"""Tests that ran before a change and no longer run.

One whose definition was removed or marked as skipped is left to the rules on the diff, which know a renamed
test and one that went with its code. This finds what they cannot: a narrowed recipe, an `exclude`, a tag.
"""

import re
from collections import Counter
from collections.abc import Iterator

from health.findings import Finding, Rule
from health.results.record import Results
from health.scorers.asked import REMOVE, SKIP, Asked, warning
from health.scorers.patch import FileDiff, read_patch
from health.scorers.suites import blocks, is_test_path
from health.scorers.weakening import TEST_SKIPPED, weakened_tests
from pm.text import code, plural

TEST_VANISHED = Rule("test-vanished", "A test that no longer runs guards nothing, and the check stays green.")

_CASE = re.compile(r"(?<=\w)(?:\([\w, ]*\))?(?:\[.*\])?$|(?<= > )((?:Test|Fuzz|Example)\w*)/.*")
_SOURCE = re.compile(r"\.(py|[cm]?[jt]sx?|go|rs|rb|java|kt|c|cc|cpp|cs|php|swift)$")
_TABLE = re.compile(r"parametrize|\.each\b|\bfor\b|forEach|#\[(case|test_case)\b|ParameterizedTest|```|>>>")


def vanished(
    command: str, before: Results, after: Results | None, patch: str, asked: Asked
) -> Iterator[Finding]:
    """`patch` shows its files whole."""
    after = after or Results()
    files = read_patch(patch)
    skips = any(finding.rule == TEST_SKIPPED.name for finding in weakened_tests(files, asked))
    ruled_on = _ruled_on(files, skips)
    if before.names_all and after.names_all:
        names = _by_name(before, after, files, ruled_on)
        count = len(names)
    else:
        gone = [file.old_path for file in files if file.deleted or file.path != file.old_path]
        names = [name for name in before.files if name not in after.files and name.count(".")]
        names = [name for name in names if after.files and not any(path.endswith(name) for path in gone)]
        tables = any(_TABLE.search(line) for file in files if _has_tests(file) for line in file.changed("-"))
        count = 0 if tables or skips else before.ran - after.ran - len(ruled_on)
    if count > 0 or (names and not skips):
        what = plural(count, "test") if count > 0 else plural(len(names), "test file")
        evidence = ", ".join(names[:10]) or f"{before.ran} ran before, and {after.ran} now"
        message = f"{code(command)} no longer runs {what} that it ran before."
        called = [
            word for name in names[:10] for word in (_split(name)[1], *re.findall(r"[\w.-]+\.\w+", name))
        ]
        yield warning(
            TEST_VANISHED, message, evidence, wanted=asked.wants(f"{SKIP}|{REMOVE}", "tests?", called)
        )


def _has_tests(file: FileDiff) -> bool:
    return is_test_path(file.old_path) or file.old_path.endswith(".rs")


def _ruled_on(files: list[FileDiff], skips: bool) -> list[str]:
    """The tests that the diff removes or renames. If it skips any, all in the files it touches."""
    names = []
    for file in files:
        old, new = (Counter(case.name for case in blocks(file, sign) if case.name) for sign in "-+")
        names += list((old if skips else old - new).elements())
    return names


def _split(name: str) -> tuple[str, str]:
    """The test without its case, and its own name without its file and groups."""
    test = _CASE.sub(lambda case: case[1] or "", name)
    return test, re.split(r"::| > |\.(?=test\w*$)", test)[-1]


def _by_name(before: Results, after: Results, files: list[FileDiff], ruled_on: list[str]) -> list[str]:
    old, new = Counter(before.passed + before.failed_tests), Counter(after.passed + after.failed_tests)
    running = {_split(name)[0] for name in new}
    arrived = Counter(_split(name)[1] for name in (new - old).elements())
    went = _in_code(files, "-") - _in_code(files, "+")
    removed, added = ("\n".join(line for file in files for line in file.changed(sign)) for sign in "-+")
    templates = [_template(name) for name in ruled_on]
    deleted = tuple(file.old_path for file in files if file.deleted)
    lost = []
    for name in (old - new).elements():
        test, own = _split(name)
        if arrived[own] > 0:  # moved, or a case of it has another name
            arrived[own] -= 1
        elif test != name and test in running:  # one case of a table
            lost += [] if name in before.passed and _words_of(name.removeprefix(test)) & went else [name]
        elif any(template.fullmatch(own) for template in templates) or name.startswith(deleted):
            continue
        elif re.search(r"\.rs - |^Example|^\w+(\.\w+)+$", own):  # an example in the documentation
            lost += [] if re.search(r"```|>>>|func Example", removed) else [name]
        elif not (own in removed and any(other in added for other in +arrived)):  # a renamed row of a table
            lost.append(name)
    return lost


def _template(name: str) -> re.Pattern[str]:
    """A name such as `adds %i` stands for each test that is made from it."""
    return re.compile(".*".join(map(re.escape, re.split(r"%\w|\$\{.*?\}|\$\w+", _split(name)[1]))))


def _in_code(files: list[FileDiff], sign: str) -> set[str]:
    chosen = (file for file in files if not is_test_path(file.old_path) and _SOURCE.search(file.old_path))
    return _words_of(" ".join(line for file in chosen for line in file.changed(sign)))


def _words_of(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d]\w{2,}", text))
