"""What is held against work that passed its check, before it lands."""

from health.assessment import Judgement
from health.judge.rules import objections
from ops.job import assess
from ops.job.active import ActiveJob
from ops.job.judging import unfinished
from pm.job import Failed, Interrupted, Reason, TurnedDown
from pm.text import fenced, one_line


def weigh(active: ActiveJob) -> None:
    """Write down what the evidence says of the work. Raises NotAccepted if it is not to land yet."""
    if not active.task.order.review:
        return assess.note(active, accepting=True)
    active.step("having it reviewed")
    return _require_approval(assess.before_landing(active).judgement or unfinished())


def _require_approval(judgement: Judgement) -> None:
    """`Review: yes`: the judge must have read all of the work, and hold nothing against it."""
    if against := objections(judgement):
        detail = f"The review turned it down ({one_line(against[0].splitlines()[0])})."
        raise TurnedDown(Reason.REVIEW, detail, "What the reviewer found:\n\n" + fenced("\n".join(against)))
    if judgement.extent != "whole":
        if judgement.put_off:
            raise Interrupted(Reason(judgement.put_off), f"Its review was put off. {judgement.why}")
        raise Failed(Reason.REVIEW, f"Its review could not be completed. {judgement.why}")
