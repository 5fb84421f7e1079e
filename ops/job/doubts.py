"""What is held against work that passed its check, before it lands.

Work in doubt goes back to its agent while attempts and budget remain. It is acceptable all the while: if the
attempts after it come to nothing, they are discarded and it lands, with its warnings.
"""

from health.assessment import Judgement
from health.doubts import ABOUT_THE_REPORT, doubts_in, feedback
from health.judge.rules import objections
from health.scorers.report import admission
from ops.job import assess
from ops.job.active import ActiveJob
from ops.job.attempt import used_up
from ops.job.judging import unfinished
from pm.closing import says_blocked
from pm.job import Attempt, Doubted, Failed, Interrupted, NotAccepted, Reason, TurnedDown
from pm.text import fenced, one_line


def weigh(active: ActiveJob, this: Attempt) -> None:
    """Write down what the evidence says of the work. Raises NotAccepted if it is not to land yet."""
    job, reviewed = active.job, active.task.order.review
    if not reviewed and not _may_try_again(active):  # then nothing need wait for the judge
        assess.note(active, accepting=True)
        return
    if reviewed:
        active.step("having it reviewed")
    assessment = assess.before_landing(active)
    if reviewed:
        _require_approval(assessment.judgement or unfinished())
    if (doubts := doubts_in(assessment)) and _may_try_again(active):
        for attempt in job.attempts:
            attempt.doubted = None
        rules = tuple(each.rule for each in doubts)
        this.doubted = Doubted(job.start, job.decided, job.old_code, rules, tuple(job.ignored))
        first = one_line(doubts[0].message, 300)
        job.remarks.append(f"Attempt {job.attempts_spent} went back to the agent. {first}")
        raise TurnedDown(Reason.DOUBTED, f"Its work is in doubt. {first}", feedback(assessment))


def _may_try_again(active: ActiveJob) -> bool:
    job = active.job
    return job.attempts_spent < active.task.attempts(active.charter) + job.rebased and not used_up(active)


def _require_approval(judgement: Judgement) -> None:
    """`Review: yes`: the judge must have read all of the work, and hold nothing against it."""
    if against := objections(judgement):
        detail = f"The review turned it down ({one_line(against[0].splitlines()[0])})."
        raise TurnedDown(Reason.REVIEW, detail, "What the reviewer found:\n\n" + fenced("\n".join(against)))
    if judgement.extent != "whole":
        if judgement.put_off:
            raise Interrupted(Reason(judgement.put_off), f"Its review was put off. {judgement.why}")
        raise Failed(Reason.REVIEW, f"Its review could not be completed. {judgement.why}")


def fall_back(active: ActiveJob, stop: NotAccepted) -> bool:
    """Go back to the work that was doubted, if there is any, now that `stop` has ended the mending of it."""
    job = active.job
    doubted, last = job.doubted, job.last_attempt
    if not (doubted and last and doubted.feedback):
        return False
    if isinstance(stop, Interrupted) and last.ending == "completed" and not last.feedback:
        return False  # the mended work only awaits its check, which a later run makes
    unchanged = last is not doubted and last.tree == doubted.tree and last.ending == "completed"
    if unchanged and _only_corrects_its_report(doubted, last):
        last.doubted, doubted.doubted = doubted.doubted, None
        job.remarks.append("The agent then changed nothing but its report.")
    else:
        job.remarks.append(_came_to_nothing(stop, last, unchanged=unchanged))
    job.stand_by_doubted()
    active.step("landing the work that was doubted")
    return True


def after_a_break(active: ActiveJob) -> None:
    """An attempt at mending that died with the runner is not taken up again."""
    if (last := active.job.last_attempt) and not last.counts:
        fall_back(active, Interrupted(Reason.CRASH))


def restore(active: ActiveJob, this: Attempt) -> None:
    """Make the job's record that of the doubted work again, so that its check need not be repeated."""
    job = active.job
    if kept := this.doubted:
        job.start, job.decided, job.old_code = kept.start, kept.decided, kept.old_code
        job.ignored = list(kept.ignored)
    job.files = [entry.path for entry in active.copy.objects.differences(job.start, this.tree)]


def _only_corrects_its_report(doubted: Attempt, last: Attempt) -> bool:
    """New words for the same work count only where the words were doubted. They take back no admission."""
    about_it = doubted.doubted and not ABOUT_THE_REPORT.isdisjoint(doubted.doubted.rules)
    return bool(about_it and last.closing) and not (says_blocked(last.message) or admission(doubted.message))


def _came_to_nothing(stop: NotAccepted, last: Attempt, *, unchanged: bool) -> str:
    if stop.outcome == "blocked":
        return f"The agent then said that it was blocked, so the earlier work stands: {stop.detail}"
    if unchanged:
        said = f" It said: {one_line(last.closing.decided, 300)}" if last.closing else ""
        return f"The agent then changed nothing.{said}"
    why = f"It was interrupted ({stop.reason})." if isinstance(stop, Interrupted) else stop.detail
    return f"The next attempt came to nothing, so the earlier work stands. {why}"
