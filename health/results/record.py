"""What one run of a check showed. These can be long, so they are kept in files and not in the logbook."""

from collections.abc import Sequence

from msgspec import Struct

from pm.job import Check


class Results(Struct, kw_only=True, omit_defaults=True):
    """Names are in lists, since two tests may share one. A test that was skipped did not run."""

    passed: list[str] = []  # some runners name only their failures
    failed: list[str] = []  # a subtest's label follows its test's name, after a tab
    ran: int = 0  # by the runner's own count
    files: list[str] = []  # test files or programs that ran, where the runner says
    suites: int = 1  # how many times a runner was started
    gap: str = ""  # why `failed` may not be all that is wrong, as a clause
    stray: list[str] = []  # lines outside the runner's report that speak of failure

    @property
    def failed_tests(self) -> list[str]:
        """Without subtests, which are named only while they fail."""
        whole = [name for name in self.failed if "\t" not in name]
        parents = {name.partition("\t")[0] for name in self.failed}
        return whole + sorted(parents.difference(whole, self.passed))

    @property
    def names_all(self) -> bool:
        return len(self.passed) + len(self.failed_tests) >= self.ran


class Run(Struct, frozen=True, omit_defaults=True):
    check: Check
    passed: bool
    tail: str = ""
    results: Results | None = None  # None: only its exit code is known
    left: list[str] = []  # the files that it wrote; percent-encoded, since JSON holds only UTF-8


def undisturbed(runs: Sequence[Run]) -> list[Run]:
    """Of the runs in one copy, those that can owe nothing to a file that an order's own check wrote."""
    writers = (index for index, run in enumerate(runs) if run.check.named and run.left)
    return list(runs[: next(writers, len(runs)) + 1])
