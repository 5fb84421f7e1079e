"""A job's life: a copy, the check, then attempts until one is accepted or none is left.

The record is saved after every step, and each step looks at it first, so an interrupted job picks up where
it was: an agent that had finished is not run again.
"""

import contextlib
import traceback

from ops.git.files import Taken
from ops.job import assess, intake
from ops.job.active import Shift
from ops.job.attempt import attempt, require_finished
from ops.job.judging import review
from ops.job.landing import Outdated, check_output, find_landed, land
from ops.job.stops import Stop, TurnedDown
from ops.job.work_done import last_tree
from pm import clock
from pm.errors import NightError
from pm.job import Attempt, Job
from pm.text import code, one_line


def live(shift: Shift) -> None:
    """Work the job to an outcome. Whatever goes wrong, its work is kept and its record is closed."""
    job = shift.job
    try:
        if not (shift.copy.handed_to(job.uid) and job.attempts):
            _prepare(shift)
        find_landed(shift.branch, job)
        while not job.accepted:
            _try_once(shift)
    except Stop as stop:
        job.outcome, job.reason, job.detail = stop.outcome, stop.reason, stop.detail
    except Exception as error:  # a full disk, a repository that was moved, a bug: not the job's fault
        if not isinstance(error, NightError | OSError):
            traceback.print_exc()
        _break_off(shift, one_line(str(error), 600))
    if not job.landing:
        assess.note(shift, accepting=job.accepted)
    _close(shift)
    assess.complete(shift)
    if not job.copy:
        with contextlib.suppress(OSError):  # the next job to use the folder clears it
            shift.copy.remove()


def _break_off(shift: Shift, cause: str) -> None:
    """The cause may be the machine's, so nothing more starts; but one job must not stop every night."""
    job, night = shift.job, shift.night
    if not job.accepted:
        job.outcome, job.reason, job.detail = "interrupted", "error", cause
        before = night.logbook.newest(Job, "key = ? AND id < ?", job.key, job.id)
        job.stuck = bool(before and before.uid == job.uid and before.reason == "error")
    if job.stuck:
        job.detail += f" It broke off last time too. `night retry {job.key}` starts it anew."
    else:
        night.halt("failed", f"{job.key} could not go on: {cause}")


def _prepare(shift: Shift) -> None:
    job, task, copy = shift.job, shift.task, shift.copy
    if not job.attempts:  # even if it was begun before: there is no work yet to keep it on an old tip
        job.start, job.before = shift.branch.tip() or copy.base, None
    shift.step("making its copy")
    copy.build(job.start)
    if task.precheck and not job.attempts:
        minutes = shift.night.charter.check_timeout_minutes
        if not copy.run("precheck", task.precheck, minutes, dir=task.order.dir).passed:
            raise Stop("skipped", "precheck", f"{code(task.precheck)} found nothing new.")
    if job.checks:
        shift.step("running its check first")
        before = copy.check(job.checks, job.start)
        job.before = job.before or before
        if before.failing and not before.failing.named and not job.attempts:
            raise Stop(
                "skipped",
                "red-check",
                f"The repository's check, {code(before.failing.command)}, already fails. "
                "Mend it, or name it as the order's `Check` if making it pass is the job.",
            )
    copy.hand_over(job.uid, last_tree(job) or job.start)


def _try_once(shift: Shift) -> None:
    """One attempt and its verdict. Raises Stop if it is not accepted and there is to be no other."""
    job = shift.job
    last = job.attempts[-1] if job.attempts else None
    if last and not (last.counts or last.tree):  # it crashed, and there may be no money for another
        _take(shift, last)
    earlier = next((a for a in reversed(job.attempts) if a.feedback), None)
    this = last if last and last.counts and not last.feedback else attempt(shift)
    taken = _take(shift, this)
    require_finished(this)
    if earlier and earlier.tree == taken.tree and not (taken.nested or taken.too_big or earlier.set_aside):
        detail = earlier.feedback.partition("\n")[0]
        raise Stop("failed", earlier.refused_for, f"{detail} Another attempt changed nothing.")
    try:
        _decide(shift, this, taken)
    except Outdated as outdated:
        if job.rebased:
            raise
        _start_over(shift, this, outdated)
    except TurnedDown as refusal:
        if job.attempts_spent >= shift.task.attempts(shift.night.charter) + job.rebased:
            raise
        this.set_aside = bool(taken.nested or taken.too_big)
        _feed_back(shift, this, refusal)
    else:
        job.outcome = "done" if job.checks else "unchecked"


def _take(shift: Shift, this: Attempt) -> Taken:
    job, copy = shift.job, shift.copy
    taken = copy.take()
    if copy.repo.format and this.ending == "completed" and taken.tree != copy.objects.tree(job.start):
        this.tree = taken.tree
        copy.format()
        taken = copy.take()
    this.tree = taken.tree
    job.files = [
        entry.path for entry in copy.objects.differences(job.start, taken.tree)
    ] or job.files * job.rebased
    shift.save()
    return taken


def _decide(shift: Shift, this: Attempt, taken: Taken) -> None:
    """Accept the work, or raise why not. The agent's word counts only where no check is named."""
    job, order = shift.job, shift.task.order
    delivers_diff = order.changes != "none"
    changed = taken.tree != shift.copy.objects.tree(job.start) or taken.nested or taken.too_big
    if delivers_diff and not changed:
        raise Stop("failed", "no-change", "The agent changed nothing.")
    if not this.closing and not (job.checks and delivers_diff):
        raise Stop("failed", "no-report", "The agent's last message lacks the four closing lines.")
    if not delivers_diff:
        job.decided = job.before
        if job.before and not job.before.passed:
            raise Stop("failed", "check", "Its check fails, and it may change nothing.")
        if changed:
            shift.copy.tell("It changed files although its order says `Changes: none`. They were set aside.")
        return
    intake.inspect(shift.copy.objects, shift.night.charter, order, job, taken)
    commit = shift.commit(taken.tree, job.start)
    if job.checks:
        shift.step("running the deciding check")
        job.decided = shift.copy.check_clean(job.checks, commit)
        if not job.decided.passed:
            raise TurnedDown(
                "check", "Its check fails in a clean copy of its work.", check_output(job.decided)
            )
    if order.review:
        review(shift)
    assess.note(shift, accepting=True)
    land(shift, commit)


def _feed_back(shift: Shift, this: Attempt, refusal: TurnedDown) -> None:
    this.refused_for, this.feedback = refusal.reason, refusal.feedback
    shift.step(f"not accepted: {refusal.detail}")


def _start_over(shift: Shift, this: Attempt, outdated: Outdated) -> None:
    """Give the job its one more attempt, from the new tip. Until that is accepted, its first work is kept."""
    job = shift.job
    _keep(shift)
    shift.copy.remove()
    job.start, job.rebased, this.tree = outdated.tip, True, outdated.tree
    _feed_back(shift, this, outdated)
    _prepare(shift)


def _keep(shift: Shift) -> None:
    job = shift.job
    tree = last_tree(job)
    if tree and tree != shift.copy.objects.tree(job.start):
        with shift.branch.turn:
            shift.branch.keep(job, shift.commit(tree, job.start))


def _close(shift: Shift) -> None:
    job = shift.job
    try:
        if not job.landing:
            _keep(shift)
    except (NightError, OSError) as error:
        job.outcome, job.reason, job.detail = "interrupted", "error", one_line(str(error), 600)
        shift.night.halt(
            "failed", f"The work of {job.key} is in {job.copy}, but not on a branch: {job.detail}"
        )
    if job.outcome != "interrupted":
        job.copy = ""
    job.doing, job.ended = "", clock.now().isoformat(timespec="seconds")
    shift.save()
    shift.night.log(f"{job.outcome}{f' ({job.reason})' if job.reason else ''} {job.detail}".strip(), job.key)
