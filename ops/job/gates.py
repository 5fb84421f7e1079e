"""Holding a job's work to the limits that its order sets. Each raises TurnedDown."""

from functools import partial

from health import gates
from health.scorers import CONTEXT, MOST_SCORED
from health.scorers.patch import FileDiff, read_patch
from ops.git.objects import ChangedPath
from ops.job.active import ActiveJob
from pm.guidance import decoded
from pm.job import Reason, TurnedDown


def before_the_check(active: ActiveJob, tree: str) -> None:
    order = active.task.order
    most = order.max_changed_lines
    if most and (why := gates.too_many_lines(_files(active, tree), most)):
        raise TurnedDown(Reason.TOO_MANY_LINES, why)
    for entry in active.copy.objects.differences(active.job.start, tree) if order.frozen_sections else ():
        if why := gates.changed_section(entry.path, partial(_texts, active, entry), order.frozen_sections):
            raise TurnedDown(Reason.FROZEN, why)


def after_the_check(active: ActiveJob, tree: str) -> None:
    if active.task.order.keep_tests:
        before, after = map(active.copy.runs, (active.job.before, active.job.decided))
        files = [gates.with_its_lines(file, partial(_text, active, tree)) for file in _files(active, tree)]
        if why := gates.fewer_tests(files, before, after):
            raise TurnedDown(Reason.FEWER_TESTS, why)


def _files(active: ActiveJob, tree: str) -> list[FileDiff]:
    return read_patch(active.copy.objects.patch(active.job.start, tree, MOST_SCORED, CONTEXT))


def _text(active: ActiveJob, tree: str, path: str) -> str:
    return decoded(active.copy.objects.read(f"{tree}:{path}"))


def _texts(active: ActiveJob, entry: ChangedPath) -> tuple[str, str]:
    read = active.copy.objects.read
    return decoded(read(entry.old_blob)), decoded(read(entry.new_blob))
