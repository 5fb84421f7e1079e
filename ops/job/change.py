"""A change between two commits with all that is known of it: what a job and a review assess alike."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from health.assessment import Evidence
from health.doubts import NOT_ASSESSED
from health.evidence import gate_evidence, turned_green
from health.findings import Finding
from health.judge.material import Material
from health.scorers import CONTEXT, MOST_SCORED, score_diff
from health.scorers.suites import is_test_path
from ops.git.objects import ChangedPath, Objects
from ops.job.prompt import instructions
from pm.errors import print_if_bug
from pm.job import Check, Checked, NotAccepted


@dataclass(kw_only=True)
class Change:
    name: str
    objects: Objects
    start: str
    end: str  # a commit or a tree
    wish: str  # what was asked for
    order: str = ""  # in full, if there was one
    note: str = ""  # the person's, on the order
    dir: str = ""
    report: str  # what its author says of it
    checks: Sequence[Check]
    before: Checked | None = None
    after: Checked | None = None
    old_code: Checked | None = None  # on `tests_alone`

    @cached_property
    def entries(self) -> list[ChangedPath]:
        return self.objects.differences(self.start, self.end) if self.start != self.end else []

    @cached_property
    def patch(self) -> str:
        return self.objects.patch(self.start, self.end) if self.entries else ""

    def on_diff(self) -> list[Finding]:
        patch = self.objects.patch(self.start, self.end, MOST_SCORED, CONTEXT)
        findings = score_diff(
            patch,
            asked=f"{self.wish}\n\n{self.note}",
            turned_green=turned_green(self.before, self.after),
            search=lambda words: self.objects.lines_with(self.start, words),
        )
        if len(patch.encode()) >= MOST_SCORED:
            findings.append(NOT_ASSESSED.found("warn", "The diff is too long to be scored to its end.", ""))
        return findings

    def tests_alone(self) -> str | None:
        """Where the check was green anyway, the old code with the new tests: a tree that should fail it."""
        tests = [entry for entry in self.entries if is_test_path(entry.path)]
        separable = any(entry.new_blob for entry in tests) and len(tests) < len(self.entries)
        if separable and self.before and self.before.passed:
            return self.objects.with_entries(self.start, tests)
        return None

    def evidence(self) -> tuple[Evidence | None, str]:
        return gate_evidence(self.before, self.after, self.old_code)

    def for_the_judge(self, prose: str, hints: Sequence[Finding]) -> Material:
        return Material(
            name=self.name,
            patch=self.patch,
            order=self.order,
            note=self.note,
            prose=prose,
            instructions=instructions(self.objects, self.start, self.dir),
            report=self.report,
            checks=[check.command for check in self.checks],
            before=self.before,
            after=self.after,
            old_code=self.old_code,
            hints=hints,
        )


@contextlib.contextmanager
def guarded(findings: list[Finding], doing: str) -> Iterator[None]:
    """Whatever goes wrong in the block becomes a finding, and the assessment goes on."""
    try:
        yield
    except Exception as error:
        print_if_bug(error, NotAccepted)
        findings.append(NOT_ASSESSED.found("warn", f"The runner could not {doing}.", str(error)))


def without_quotes(finding: Finding) -> Finding:
    """For a change that adds a secret: a quoted line may be the one that holds it."""
    return replace(finding, evidence="")
