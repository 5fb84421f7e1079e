"""The offer stage: pull requests for the work that waits. It never ends a night, which is scored after it."""

from ops import pulls
from ops.night.context import Night
from ops.night.score import remarking_on_failure
from pm.job import Reason


def offer(night: Night) -> None:
    def called_off() -> Reason | None:
        """The end of the night's hours stops agents, and this starts none."""
        reason = night.reason_to_stop()
        return None if reason == Reason.HOURS else reason

    if not pulls.are_asked_for(night.charter) or night.run.probe:
        return
    with remarking_on_failure(night, "the pull requests"):
        if not (called_off() or night.blockers(under_way=True)):
            night.reconcile()  # a stage may have died
            fenced = night.run.halt != "fence-failed"
            pulls.keep_up(night, night.remark, night.log, "run" if fenced else "postpone", called_off)
        if called_off():
            night.run.offer_called_off = True
            night.logbook.save(night.run)
