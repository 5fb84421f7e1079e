"""A job's life: a copy, the check, then attempts until one is accepted or none is left.

The record is saved after every step, and each step looks at it first, so an interrupted job picks up where
it was: an agent that had finished is not run again.
"""

import contextlib
import dataclasses

from graph.ticking import only_ticked
from health.unchanged import why_not_accepted
from ops.git.conflicts import still_marked
from ops.git.files import Taken
from ops.job import assess, deciding, doubts, gates, intake, revising
from ops.job.active import ActiveJob
from ops.job.attempt import attempt, require_finished
from ops.job.landing import Outdated, land
from pm.errors import NightError, print_if_bug
from pm.job import Attempt, Failed, NotAccepted, Reason, SetupFailed, Skipped, TurnedDown
from pm.text import code, one_line


def work_job(active: ActiveJob) -> None:
    """Work the job to an outcome. Whatever goes wrong, its work is kept and its record is closed."""
    job = active.job
    try:
        if not (active.copy.handed_to(job.claim) and job.attempts):
            job.lose_its_copy()
            _prepare(active)
        if commit := active.branch.landed_commit(job):
            active.branch.accept(job, commit)
        else:
            doubts.after_a_break(active)
        while not job.accepted:
            try:
                _try_once(active)
            except NotAccepted as stop:
                if not doubts.fall_back(active, stop):
                    raise
    except NotAccepted as stop:
        if isinstance(stop, SetupFailed) or stop.reason == Reason.KILLED:
            job.stop_for_a_glitch(stop, active.logbook.last_before(job))
        else:
            job.stop(stop)
    except Exception as error:  # a full disk, a repository that was moved, a bug: not the job's fault
        print_if_bug(error)
        _break_off(active, one_line(str(error), 600))
    if not job.landing:
        assess.note(active, accepting=job.accepted)
    _close(active)
    assess.complete(active)
    if not job.copy:
        with contextlib.suppress(OSError, NotAccepted):  # the next job to use the folder clears it
            active.copy.remove()


def _break_off(active: ActiveJob, cause: str) -> None:
    job, before = active.job, active.logbook.last_before(active.job)
    again = bool(before and before.uid == job.uid and before.reason == Reason.ERROR)
    advice = f" It broke off last time too. `night retry {job.key}` starts it anew." if again else ""
    if job.accepted:
        active.payer.tell(f"{job.key} was accepted, and then met an error: {cause}")
    else:
        job.break_off(Reason.ERROR, cause + advice, again=again)


def _prepare(active: ActiveJob) -> None:
    job, task, copy = active.job, active.task, active.copy
    if not job.attempts:  # even if it was begun before: there is no work yet to keep it on an old tip
        job.start, job.before = active.branch.tip() or copy.base, None
        if job.handover and not (task.revises and task.revises.commit):
            revising.start_from_handover(active)
        if task.revises:
            revising.start_from(active, task.revises)
    active.step("making its copy")
    copy.build(job.start, may_be_used=deciding.is_first_check_known(active))
    if task.precheck and not (job.attempts or job.revises):
        minutes = active.charter.check_timeout_minutes
        if not copy.run("precheck", task.precheck, minutes, dir=task.order.dir).passed:
            raise Skipped(Reason.PRECHECK, f"{code(task.precheck)} found nothing new.")
    left = deciding.check_first(active) if job.checks else []
    tree = job.last_tree or job.first_tree or job.start
    copy.hand_over(job.claim, tree, all_tracked=bool(job.handover), left=left)


def _try_once(active: ActiveJob) -> None:
    """One attempt and its verdict. Raises NotAccepted if it is not accepted and there is to be no other."""
    job = active.job
    last = job.last_attempt
    if last and last is job.doubted and not last.feedback:
        _land_doubted(active, last)
        return
    if last and not (last.counts or last.tree):  # it crashed, and there may be no money for another
        _take(active, last)
    earlier = next((a for a in reversed(job.kept_attempts) if a.feedback), None)
    this = last if last and last.counts and not last.feedback else attempt(active)
    taken = _take(active, this)
    require_finished(this)
    same = earlier and earlier.tree == taken.tree and not (taken.is_partial or earlier.set_aside)
    if earlier and same and earlier.refused_for != Reason.CHECK:  # a check may have failed by chance
        raise _nothing_new(earlier)
    try:
        _decide(active, this, taken)
    except Outdated as outdated:
        _start_over(active, this, outdated)
    except TurnedDown as refusal:
        if earlier and same and refusal.reason == Reason.CHECK:
            raise _nothing_new(earlier) from None
        if job.attempts_spent >= active.task.attempts(active.charter) + job.rebased:
            raise
        this.set_aside = taken.is_partial
        _feed_back(active, this, refusal)
    else:
        if not job.accepted:
            job.accept()


def _nothing_new(earlier: Attempt) -> Failed:
    detail = earlier.feedback.partition("\n")[0]
    return Failed(earlier.refused_for, f"{detail} Another attempt changed nothing.")


def _take(active: ActiveJob, this: Attempt) -> Taken:
    job, copy = active.job, active.copy
    taken = copy.take()
    if copy.repo.format and this.ending == "completed" and taken.tree != copy.objects.tree(job.start):
        this.tree = taken.tree
        taken = copy.take(formatted=True)
    if _only_ticks_its_plan(active, taken.tree):
        taken = dataclasses.replace(taken, tree=copy.objects.tree(job.start))
    this.tree, job.ignored = taken.tree, taken.ignored
    changed = [entry.path for entry in copy.objects.differences(job.start, taken.tree)]
    job.files = job.files if job.rebased and not changed else changed
    active.save()
    return taken


def _decide(active: ActiveJob, this: Attempt, taken: Taken) -> None:
    """Accept the work, or raise why not. The agent's word counts only where no check is named."""
    job, order = active.job, active.task.order
    delivers_diff = order.changes != "none"
    changed = taken.tree != active.copy.objects.tree(job.start) or taken.is_partial
    if delivers_diff and not changed and taken.ignored:
        raise TurnedDown(Reason.NO_CHANGE, "The agent changed only files that git ignores.")
    if not changed and (first := active.task.revises) and first.landing:
        raise Failed(Reason.NO_CHANGE, "The agent undid all of the work. To be rid of it, drop the job.")
    if delivers_diff and not changed:
        _accept_unchanged(active, this)
        return
    if active.task.is_met and taken.tree == job.first_tree and not taken.is_partial:
        said = f" It said: {one_line(job.revised, 400)}" if job.revised else ""
        raise Failed(Reason.NO_CHANGE, f"The agent left the work as it was.{said}")
    if not this.closing and not (job.checks and delivers_diff):
        raise Failed(Reason.NO_REPORT, "The agent's last message lacks the four closing lines.")
    if not delivers_diff:
        job.decided = job.before
        if job.before and not job.before.passed:
            raise Failed(Reason.CHECK, "Its check fails, and it may change nothing.")
        if changed:
            job.remark("It changed files although its order says `Changes: none`. They were set aside.")
        return
    if job.rebased and (marked := still_marked(active.copy.objects, taken.tree)):
        raise TurnedDown(Reason.CONFLICT, f"Conflict markers are left in {one_line(', '.join(marked), 300)}.")
    if job.handover and not job.revises and taken.tree == job.first_tree:
        job.remark("The agent added nothing to the work that was handed over.")
    job.old_code = None  # that was an earlier attempt's
    intake.inspect(active.copy.objects, active.charter, order, job, taken)
    gates.before_the_check(active, taken.tree)
    commit = active.commit(taken.tree, job.start)
    if job.checks:
        deciding.check_work(active, commit)
    gates.after_the_check(active, taken.tree)
    doubts.weigh(active, this)
    _land(active, commit)


def _land(active: ActiveJob, commit: str) -> None:
    if (first := active.task.revises) and first.landing:
        revising.replace_commit(active, first, commit)
    else:
        land(active, commit)


def _land_doubted(active: ActiveJob, this: Attempt) -> None:
    doubts.restore(active, this)
    assess.note(active, accepting=True)
    try:
        _land(active, active.commit(this.tree, active.job.start))
    except Outdated as outdated:
        _start_over(active, this, outdated)


def _feed_back(active: ActiveJob, this: Attempt, refusal: TurnedDown) -> None:
    this.refused_for, this.feedback = refusal.reason, refusal.feedback
    active.step(f"not accepted: {refusal.detail}")


def _start_over(active: ActiveJob, this: Attempt, outdated: Outdated) -> None:
    """Give the job its one more attempt, from the new tip. Until that is accepted, its first work is kept."""
    job = active.job
    if job.rebased:  # it has had that attempt
        raise outdated
    this.doubted = None
    _keep(active)
    active.copy.remove()
    job.start, job.rebased, this.tree = outdated.tip, True, outdated.tree
    _feed_back(active, this, outdated)
    _prepare(active)


def _keep(active: ActiveJob) -> None:
    job = active.job
    tree = job.last_tree
    is_new = tree not in (active.copy.objects.tree(job.start), job.first_tree)
    if tree and is_new and not _is_unresolved(active, tree):
        with active.branch.turn:
            active.branch.keep(job, active.commit(tree, job.start))


def _is_unresolved(active: ActiveJob, tree: str) -> bool:
    """Then the work from before the conflict is the better one to keep."""
    job = active.job
    as_handed = any(each.refused_for == Reason.CONFLICT and each.tree == tree for each in job.attempts)
    return as_handed or (job.rebased and bool(still_marked(active.copy.objects, tree)))


def _close(active: ActiveJob) -> None:
    job = active.job
    try:
        if not job.landing:
            _keep(active)
    except (NightError, OSError) as error:
        cause = f"Its work is in {job.copy}, but not on a branch: {one_line(str(error), 600)}"
        job.break_off(Reason.ERROR, cause, again=job.stuck)
    if job.outcome != "interrupted":
        job.copy = ""
    active.close()


def _only_ticks_its_plan(active: ActiveJob, tree: str) -> bool:
    plan, objects, root = active.task.plan, active.copy.objects, active.copy.repo.path.resolve()
    entries = objects.differences(active.job.start, tree) if plan else []
    if not plan or len(entries) != 1 or root / entries[0].path != plan.resolve():
        return False
    blobs = (entries[0].old_blob, entries[0].new_blob)
    texts = [objects.read(blob).decode(errors="replace") for blob in blobs if blob]
    return len(texts) == 2 and only_ticked(*texts)


def _accept_unchanged(active: ActiveJob, this: Attempt) -> None:
    """Raises Failed unless there was nothing to change."""
    job, plan = active.job, active.task.plan
    if why_not := why_not_accepted(job, this, plan.name if plan else ""):
        raise Failed(Reason.NO_CHANGE, why_not)
    # Any item before it may be the one that met it, so it is ticked with those and dropped with them.
    earlier = [each.key for each in active.branch.pending() if each.parent == job.parent and each.id < job.id]
    job.accept_unchanged(earlier if plan else [])
