"""One task's check, run in clean copies with the answer's tests in place."""

from dataclasses import dataclass

from msgspec.structs import replace

from health.bench import grading
from health.results.record import Run
from ops.job import intake
from ops.job.checking import tree_of
from ops.job.local import LocalCopy
from pm.bench.benchmark import BenchTask
from pm.errors import CannotDo, NightError
from pm.job import Check, Failed, TurnedDown
from pm.text import one_line


class Unfit(Exception):
    """Why a commit makes no task, as a clause."""


@dataclass(frozen=True)
class Grader:
    copy: LocalCopy
    task: BenchTask

    def proved(self) -> BenchTask:
        """The task, once its tests have passed with the answer and failed without. Raises Unfit."""
        task = self.task
        if refusal := self._refusal(task.commit):
            raise Unfit(f"a night would refuse it: {refusal}")
        try:
            after = self._run(task.commit)
            if why := grading.why_unsound(after, tree_of(self.copy.objects, task.commit)):
                raise Unfit(why)
            before = self._run(task.parent)
            expected = grading.expectation(before, after)
            # Twice, or a test that fails by chance would make a task that needs no work.
            if not all(grading.why_failed(run, expected) for run in (before, self._run(task.parent))):
                raise Unfit("its tests pass without it")
        except CannotDo:  # the machine's trouble, and not this commit's
            raise
        except (Failed, NightError) as failure:  # as when its setup fails, or a submodule lacks its commit
            raise Unfit(one_line(str(failure), 300)) from None
        return replace(task, expected=expected)

    def why_failed(self, work: str) -> str:
        """Empty if the commit `work` passes. As in a night, a failure is run once more."""

        def check() -> str:
            return grading.why_failed(self._run(work), self.task.expected)

        try:
            return self._refusal(work) or (check() and check())
        except TurnedDown as refusal:
            return one_line(refusal.detail, 300)

    @property
    def _check(self) -> Check:
        return Check(self.copy.repo.check)

    def _refusal(self, work: str) -> str:
        copy = self.copy
        found = intake.refused(copy.objects, copy.charter, self.task.parent, work, [self._check])
        return one_line(found[0].message) if found else ""

    def _run(self, work: str) -> Run:
        objects, answer = self.copy.objects, self.task.commit
        differing = {entry.path: entry for entry in objects.differences(work, answer)}
        tests = grading.graded_with(list(differing), tree_of(objects, answer), tree_of(objects, work))
        tree = objects.with_entries(work, [differing[path] for path in tests])
        checked = self.copy.check_clean([self._check], objects.commit(tree, self.task.parent, "To be graded"))
        return next(iter(self.copy.runs(checked)), Run(self._check, False, checked.tail))  # it did not build
