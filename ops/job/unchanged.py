"""An attempt that changed nothing, or nothing but its plan's ticks."""

from graph.ticking import only_ticked
from health.unchanged import why_not_accepted
from ops.job.active import ActiveJob
from pm.job import Attempt, Failed, Reason


def only_ticks_its_plan(active: ActiveJob, tree: str) -> bool:
    plan, objects, root = active.task.plan, active.copy.objects, active.copy.repo.path.resolve()
    entries = objects.differences(active.job.start, tree) if plan else []
    if not plan or len(entries) != 1 or root / entries[0].path != plan.resolve():
        return False
    blobs = (entries[0].old_blob, entries[0].new_blob)
    texts = [objects.read(blob).decode(errors="replace") for blob in blobs if blob]
    return len(texts) == 2 and only_ticked(*texts)


def accept(active: ActiveJob, this: Attempt) -> None:
    """Raises Failed unless there was nothing to change."""
    job, plan = active.job, active.task.plan
    if why_not := why_not_accepted(job, this, plan.name if plan else ""):
        raise Failed(Reason.NO_CHANGE, why_not)
    # Any item before it may be the one that met it, so it is ticked with those and dropped with them.
    earlier = [each.key for each in active.branch.pending() if each.parent == job.parent and each.id < job.id]
    job.accept_unchanged(earlier if plan else [])
