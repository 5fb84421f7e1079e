"""Whether a red run counts against the work. Unknown is not a pass: only known failures are excused."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from health.results.record import Run
from health.results.steps import Tree, left_undone
from pm.job import Checked

_MOST_NAMED = 10  # in a job's record


def few(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(name[:200] for name in names[:_MOST_NAMED])


def failures(run: Run | None) -> list[str]:
    return run.results.failed if run and run.results else []


def twin(run: Run, others: Sequence[Run]) -> Run | None:
    """The same check's run among `others`."""
    return next((other for other in others if other.check.same_as(run.check)), None)


def unaccounted(run: Run, tree: Tree) -> str:
    """Why the tests that a red run names may not be all that is wrong, as a clause; empty if they are all."""
    results = run.results
    if not results:
        return "it gives no results by test"
    if results.gap:
        return results.gap
    if not results.failed:
        return "it names no test that failed"
    if results.ran <= len(results.failed_tests):
        return "none of its tests passes"
    return left_undone(run.check, results, tree)


def _got_as_far(before: Run, now: Run) -> bool:
    """Whether two red runs both failed short of the tests, both in them, or both past them."""
    return (bool(before.results), bool(failures(before))) == (bool(now.results), bool(failures(now)))


def verdict(raw: Checked, runs: Sequence[Run], before: Sequence[Run], tree: Tree, *, waive: bool) -> Checked:
    """`raw`, which goes by exit codes, with the failures excused that `before` had too.

    A check that the order names is excused nothing. With `waive`, the repository's may stay red for reasons
    that cannot be told apart, unless it is seen to fail somewhere else than before.
    """
    checked = replace(raw, passed=True, failing=None) if runs else raw
    for run in (run for run in runs if not run.passed):
        earlier = twin(run, before)
        was_red = earlier if earlier and not earlier.passed and not run.check.named else None
        new = list((Counter(failures(run)) - Counter(failures(was_red))).elements())
        why = unaccounted(run, tree) if was_red else ""
        if was_red and not why and run.results and was_red.results:
            stray = set(run.results.stray) - set(was_red.results.stray)
            why = "something outside its tests fails in a new way" if stray else ""
        if was_red and not why and not new:
            known = failures(run)
            checked = replace(checked, known_red=few(known), known_red_count=len(known))
        elif was_red and waive and not new and _got_as_far(was_red, run):
            checked = replace(checked, waived=run.check, unclear=why)
        else:
            return replace(raw, failing=run.check, tail=run.tail, red=few(new), unclear=why)
    return checked
