"""The commits that might make a task: those that change both tests and code, and are not too large."""

from collections.abc import Collection, Iterator

from health.bench.leaks import PROSE
from health.scorers.suites import is_test_path
from ops.branches.landings import trailers
from ops.git.objects import Objects
from pm.bench.benchmark import BenchTask
from pm.commit_message import editable
from pm.job import Job
from pm.logbook import Logbook
from pm.text import one_line, printable

_RECENT = 1000  # commits
_MOST_FILES = 20
_LONGEST_PATCH = 40_000  # characters
_LONGEST_MESSAGE = 6000


def candidates(
    objects: Objects, base: str, logbook: Logbook, repo: str, tried: Collection[str]
) -> Iterator[BenchTask]:
    """Merged jobs first, since they are most like a night's work; then the base's commits, newest first.

    Setup gets the person's credentials on a task's parent. So no task starts inside a merged branch of
    somebody else's, at a commit that the person may never have accepted as it stood.
    """
    jobs = {job.uid: job for job in logbook.find(Job, landing="merged", repo=repo)}
    of_jobs = _commits(objects, base, "--no-merges", "--grep=^Night-Id: ") if jobs else {}
    on_the_base = _commits(objects, base, "--first-parent")
    for commit, parent in (of_jobs | on_the_base).items():
        if commit in tried or not _is_promising(objects, parent, commit):
            continue
        message = "\n\n".join(objects.log(commit, f"^{parent}").values())  # a merge has its branch's too
        made_by = [jobs[uid] for uid in trailers("Night-Id", message) if uid in jobs]
        if made_by and commit not in of_jobs:  # a merge of jobs, each of which is a candidate already
            continue
        if len(made_by) == 1 and (job := made_by[0]).kind != "loop":  # a loop's order names no one change
            yield BenchTask(commit, parent, job.title, job.asked, job.key)
        elif (made_by or commit in on_the_base) and (
            asked := printable(editable(message))[:_LONGEST_MESSAGE]
        ):
            yield BenchTask(commit, parent, one_line(asked.partition("\n")[0]), asked)


def _commits(objects: Objects, base: str, *which: str) -> dict[str, str]:
    """Each with its first parent."""
    rows = objects.git("log", f"--max-count={_RECENT}", "--format=%H %P", *which, base, "--").splitlines()
    return {row[0]: row[1] for row in map(str.split, rows) if len(row) > 1}


def _is_promising(objects: Objects, parent: str, commit: str) -> bool:
    paths = [entry.path for entry in objects.differences(parent, commit)]
    has_both = {is_test_path(path) for path in paths if not path.endswith(PROSE)} == {True, False}
    if not has_both or len(paths) > _MOST_FILES:
        return False
    return len(objects.patch(parent, commit, 4 * _LONGEST_PATCH)) < _LONGEST_PATCH
