"""Paying for a job's judgement, once for each diff; and `Review: yes`, which makes it a gate."""

import hashlib
import os
from typing import Any

from health.assessment import Judgement
from health.judge import SCHEMA, CannotJudge, judge, objections
from ops.agents.models import model_for
from ops.agents.protocol import Request
from ops.job.active import Shift
from ops.job.stops import Stop, TurnedDown
from ops.job.work_done import Work, work_of
from ops.spending import accounts
from ops.spending.paid_run import paid_run
from pm.errors import NightError
from pm.quota.holds import HALTS
from pm.text import dollars, fenced, one_line

_SECONDS = 300
_SMALLEST_BUDGET_USD = 0.001


def review(shift: Shift) -> None:
    """Raises unless the judge has read all of the work, and holds nothing against it."""
    shift.step("having it reviewed")
    hearing = Hearing(shift)
    judgement = hearing.judge(work_of(shift))
    if against := objections(judgement):
        detail = f"The review turned it down ({one_line(against[0].splitlines()[0])})."
        raise TurnedDown("review", detail, "What the reviewer found:\n\n" + fenced("\n".join(against)))
    if judgement.extent != "whole":
        if hearing.put_off:
            raise Stop("interrupted", hearing.put_off, f"A later run will review it. {judgement.why}")
        raise Stop("failed", "review", f"Its review could not be completed. {judgement.why}")


def already_judged(shift: Shift, work: Work) -> Judgement | None:
    return shift.night.logbook.recall(_name(shift, work), Judgement)


def _name(shift: Shift, work: Work) -> str:
    return f"judgement:{shift.job.uid}:{hashlib.sha256(work.patch.encode()).hexdigest()[:16]}"


class Hearing:
    """The agent runs of one judgement, which share `judge_budget_usd`."""

    def __init__(self, shift: Shift) -> None:
        charter = shift.night.charter
        self.shift = shift
        self.holder = f"{shift.job.uid}:judge"
        self.left_usd = charter.judge_budget_usd
        self.agent = charter.judge_agent or shift.job.attempts[-1].agent
        dialled = os.environ.get("JUDGE_MODEL", "").strip() or charter.judge_model
        meant_for_it = self.agent == (charter.judge_agent or charter.agent)
        self.model = dialled if dialled and meant_for_it else model_for(charter, None, self.agent)
        self.answered_by = ""
        self.put_off: str | None = None  # what ended it early, if a later run may not meet the same

    def judge(self, work: Work) -> Judgement:
        shift = self.shift
        if judgement := already_judged(shift, work):
            return judgement
        judgement = judge(shift.job, work.decided, shift.night.charter.prose, work.patch, self._ask)
        judgement.model = self.answered_by
        if not self.put_off or objections(judgement):
            shift.night.logbook.remember(_name(shift, work), judgement)
        return judgement

    def _ask(self, prompt: str) -> Any:
        night, job = self.shift.night, self.shift.job
        if reason := night.reason_to_stop():
            self.put_off = reason
            raise CannotJudge("The night ended first.")
        try:
            request = Request(
                prompt=prompt,
                charter=night.charter,
                account=accounts.account_for(night, self.agent, self.shift.task, model=self.model),
                records=night.new_records(f"{job.key}/judge"),
                budget_usd=self._budget(),
                seconds=_SECONDS,
                model=self.model,
                schema=SCHEMA,
            )
            result = paid_run(night, "judge", request, job=job, holder=self.holder)
        except accounts.NoAccount as none:
            self.put_off = none.reason
            raise CannotJudge(one_line(str(none), 600)) from none
        except NightError as error:
            raise CannotJudge(one_line(str(error), 600)) from error
        self.left_usd -= request.budget_usd if result.cost_usd is None else result.cost_usd
        if result.answer is None:
            if result.ending == "stopped" or result.ending in HALTS:
                self.put_off = result.detail if result.ending == "stopped" else result.ending
            why = accounts.cause_and_fix(request.account, result)
            ending = "" if result.ending == "completed" else f" ({result.ending})"
            raise CannotJudge(one_line(f"The judge gave no answer{ending}. {why}", 600))
        self.answered_by = next(iter(result.models), self.model)
        return result.answer

    def _budget(self) -> float:
        night = self.shift.night
        if self.left_usd < _SMALLEST_BUDGET_USD:
            raise CannotJudge(f"`judge_budget_usd`, {dollars(night.charter.judge_budget_usd)}, is used up.")
        if night.purse.held_for(self.holder) < self.left_usd:  # there may be more room than when it began
            night.purse.hold_what_fits(self.holder, self.left_usd)
        if (budget := min(self.left_usd, night.purse.held_for(self.holder))) < _SMALLEST_BUDGET_USD:
            raise CannotJudge(f"No money is left for the judge: {night.purse.tightest()}.")
        return round(budget, 6)
