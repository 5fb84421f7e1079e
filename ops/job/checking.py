"""Running checks on two commits, and comparing them by test.

Everything here needs only a `Copy`, commits and checks: no job and no logbook.
"""

from collections.abc import Callable, Collection, Sequence
from pathlib import PurePosixPath

import msgspec
from msgspec.structs import replace

from fence import globs
from health.findings import Finding, worst_first
from health.results import proof, rules
from health.results.record import Run
from health.results.steps import Tree
from health.results.verdict import failures, few, twin, verdict
from health.scorers import CONTEXT, MOST_SCORED
from health.scorers.asked import Asked
from ops.git.objects import ChangedPath, Objects
from ops.job.copy import Copy
from pm.files import write_whole
from pm.job import Check, Checked, TurnedDown


def as_baseline(copy: Copy, raw: Checked) -> Checked:
    """A first run of every check. The repository's has passed if all that fails in it are named tests.

    If more than that is wrong with it, it is `waived` where the order's own check fails too, since making
    that one pass may mend both. Otherwise it is `failing`.
    """
    if raw.passed:
        return raw
    runs, tree = copy.runs(raw), tree_of(copy.objects, raw.commit)
    own = [run for run in runs if run.check.named and not run.passed]
    shared = [run for run in runs if not run.check.named]
    checked = verdict(raw, shared, runs, tree, waive=bool(own)) if shared else raw
    if not own:
        return checked
    return replace(checked, passed=False, failing=own[0].check, tail=own[0].tail, red=few(failures(own[0])))


def once(
    copy: Copy, checks: Sequence[Check], commit: str, before: Checked | None, *, waive: bool = False
) -> Checked:
    """One run in a clean copy, with the tests excused that were red `before`."""
    return _judged(copy, copy.check_clean(checks, commit), copy.runs(before), waive)


def _judged(copy: Copy, raw: Checked, before: Sequence[Run], waive: bool) -> Checked:
    if raw.passed:
        return raw
    return verdict(raw, copy.runs(raw), before, tree_of(copy.objects, raw.commit), waive=waive)


def decide(
    copy: Copy,
    checks: Sequence[Check],
    commit: str,
    before: Checked | None,
    *,
    waive: bool = False,
    flaky: Collection[str] = (),
    failed: Checked | None = None,
) -> Checked:
    """The deciding check. A failure is run once more, and once again if only tests known as `flaky` fail.

    `failed` is an earlier failure on the same files, which counts as the first run. Each run has a new copy,
    or what one left behind could make the next pass.
    """

    def run() -> Checked:
        return once(copy, checks, commit, before, waive=waive)

    tries = [failed or run()]
    if not tries[-1].passed:
        tries.append(run())
    if not tries[-1].passed and tries[-1].red and set(tries[-1].red) <= set(flaky):
        tries.append(run())
    return replace(tries[-1], flaky=few(_flaked(copy, tries)))


def _flaked(copy: Copy, tries: Sequence[Checked]) -> list[str]:
    """What failed in an earlier try, and not in the last."""
    found, last = [], copy.runs(tries[-1])
    for tried in tries[:-1]:
        for run in copy.runs(tried):
            now = twin(run, last)
            if not run.passed and now and (now.passed or (now.results and not now.results.gap)):
                names = [name for name in failures(run) if name not in failures(now)]
                found += names or ([run.check.command] if now.passed else [])
    return list(dict.fromkeys(found))


def beside(
    copy: Copy,
    checks: Sequence[Check],
    raw: Checked,
    base: str,
    *,
    waive: bool = False,
    known: Sequence[Run] = (),
    note: Callable[[list[Run]], None] = lambda runs: None,
) -> Checked:
    """The verdict on a run of work in new company. If it is red, `base` is run for what is red there too.

    Runs of `base` that are `known` can excuse the work, but not blame it: a test may have turned red since.
    `note` is given the new ones.
    """
    red = [run for run in copy.runs(raw) if not run.passed]
    excusable = red and all(not run.check.named and (waive or failures(run)) for run in red)
    if excusable and known and (excused := _judged(copy, raw, known, waive)).passed:
        return excused
    before = copy.check_clean([run.check for run in red], base) if excusable else None
    on_base = copy.runs(before)
    note(on_base)
    first = _judged(copy, raw, on_base, waive)
    return first if first.passed else decide(copy, checks, raw.commit, before, waive=waive, failed=first)


def on_the_branch(copy: Copy, check: Check, commit: str, *, waive: bool) -> Checked:
    """One check of unmerged work, in a clean copy. What was red where it left the base is excused."""
    fork = copy.objects.merge_base(copy.base, commit) or copy.base
    return beside(copy, [check], copy.check_clean([check], commit), fork, waive=waive)


def examine(
    copy: Copy,
    before: Checked,
    after: Checked,
    *,
    asked: str,
    flaky: Collection[str] = (),
    mends: Sequence[str] = (),
) -> Checked:
    """`after`, with its `findings` and `base_tests`.

    `flaky` are the tests that were known to be, and `mends` the checks' scripts that it was free to change.
    """
    earlier, now, order = copy.runs(before), copy.runs(after), Asked(asked)
    found = list(rules.on_flakes(after, earlier, flaky))
    if after.passed:
        patch = copy.objects.patch(before.commit, after.commit, MOST_SCORED, CONTEXT)
        found += rules.on_results(after, earlier, now, patch, order)
    if after.passed and (turned := proof.turned_green(earlier, now)):
        after = replace(after, unrun=few(proof.unrun(turned, now)))
        undoing = {entry.path: entry for entry in copy.objects.differences(after.commit, before.commit)}
        paths = proof.to_put_back(
            list(undoing), tree_of(copy.objects, before.commit), tree_of(copy.objects, after.commit), turned
        )
        mended = [path for path in undoing if globs.matching(mends, path)]
        if paths := list(dict.fromkeys(paths + mended)):
            after = replace(after, base_tests=_base_tests(copy, after, turned, [undoing[p] for p in paths]))
            found += rules.on_base_tests(after.base_tests, paths, order, free=paths == mended)
    if not (found and after.results):
        return after
    kept = (copy.workspace.root / after.results).with_suffix(".findings.json")
    write_whole(kept, msgspec.json.encode(worst_first(found)))
    return replace(after, findings=copy.workspace.relative(kept))


def findings(copy: Copy, checked: Checked | None) -> list[Finding]:
    """What `examine` found."""
    if not (checked and checked.findings):
        return []
    return msgspec.json.decode((copy.workspace.root / checked.findings).read_bytes(), type=list[Finding])


def _base_tests(copy: Copy, after: Checked, turned: Sequence[Run], undoing: list[ChangedPath]) -> Checked:
    objects = copy.objects
    commit = objects.commit(objects.with_entries(after.commit, undoing), after.commit, "The earlier tests")
    try:
        raw = copy.check_clean([run.check for run in turned], commit, every=True)
    except TurnedDown as refusal:  # as when an old manifest meets a new lock file: not the work's fault
        return Checked(False, commit, tail=refusal.feedback[-1500:], red=few([refusal.detail]))
    red = proof.still_red(turned, copy.runs(after), copy.runs(raw))
    failing = raw.failing if red else None
    return replace(raw, passed=not red, failing=failing, red=few(red), tail=raw.tail[-1500:])


def tree_of(objects: Objects, commit: str) -> Tree:
    paths = objects.listing(commit)

    def read(path: str) -> str:
        # A parent that is listed is a link. Git refuses some other paths, such as one that leads outside.
        may_be_there = path in paths or any(str(parent) in paths for parent in PurePosixPath(path).parents)
        return objects.read(f"{commit}:{path}").decode(errors="replace") if may_be_there else ""

    return Tree(paths, read)
