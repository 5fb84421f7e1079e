"""One run's quota: its readings go into the logbook as they come, and its ending may hold its account."""

import time

from ops.agents.protocol import Progress, Request, Result, Window
from ops.spending.payer import Payer
from pm import clock
from pm.quota.holds import Hold, HoldReason
from pm.quota.readings import WEEK, Reading, covers
from pm.records import ChargeKind

_LOOK_SECONDS = 2  # other jobs' readings count too, and so does the clock
_UNKNOWN_RESET_SECONDS = 3600


class Meter:
    def __init__(self, payer: Payer, kind: ChargeKind, request: Request) -> None:
        self._payer = payer
        self._kind = kind
        self._request = request
        self._on_a_plan = payer.charter.billing == "plan"
        self._heard: dict[str, tuple[Window, Reading]] = {}
        self._looked = float("-inf")
        self.overage = False

    def watch(self, progress: Progress) -> HoldReason | None:
        """Why the run must stop now, if it must."""
        if not self._on_a_plan:
            return None
        is_news = self._hear(progress)
        if self.overage and not self._payer.charter.allow_overage:
            return None if self._kind == "canary" else "overage"
        # A run that is cut off before its first response, or as it is refused, may never say what it cost.
        stoppable = self._kind == "attempt" and (progress.windows or progress.steps) and not progress.refused
        if not stoppable or not (is_news or time.monotonic() - self._looked > _LOOK_SECONDS):
            return None
        self._looked = time.monotonic()
        roster = self._payer.roster().unbenched()
        hold = roster.hold(self._request.account.id, self._request.model, starting=False)
        return hold.reason if hold else None

    def close(self, result: Result) -> None:
        account = self._request.account
        if WEEK in self._heard and self._kind != "canary":
            _, last = self._heard[WEEK]
            last.usd, last.model = result.cost_usd or 0, next(iter(result.models), self._request.model)
            self._payer.logbook.save(last)
        if result.ending == "limit" and self._on_a_plan:
            self._hold("limit", "the plan refused a request.", result.progress, result.resets_at)
        elif result.ending == "auth" or (
            result.ending in ("limit", "outage", "fence") and self._kind in ("attempt", "canary")
        ):  # a judge is too impatient for its outage to speak for the jobs
            self._payer.bench(account, result.ending, result.detail)

    def _hear(self, progress: Progress) -> bool:
        """Write down what is new, and say whether anything was."""
        payer = self._payer
        news = [w for w in progress.windows if w.name not in self._heard or self._heard[w.name][0] != w]
        for window in news:
            reading = Reading(
                account=self._request.account.id,
                name=window.name,
                percent=window.percent,
                resets_at=window.resets_at,
                at=clock.now().timestamp(),
                source="canary" if self._kind == "canary" else "run",
                date=payer.date,
            )
            self._heard[window.name] = window, payer.logbook.save(reading)
        if progress.overage and not self.overage:
            self.overage = True
            payer.tell(f"A response on {self._request.account.id} was billed as paid overage.")
            if not payer.charter.allow_overage:
                self._hold("overage", "its plan bills overage, and `allow_overage` is off.", progress, None)
        return bool(news)

    def _hold(self, reason: HoldReason, why: str, progress: Progress, reset: float | None) -> None:
        """Until the reset. If only one model's own window is full, the others may go on."""
        now, full = clock.now().timestamp(), [w for w in progress.windows if w.percent >= 100]
        reset = reset or max((window.resets_at or 0 for window in full), default=0)
        hold = Hold(
            account=self._request.account.id,
            reason=reason,
            why=why,
            until=reset if reset > now else now + _UNKNOWN_RESET_SECONDS,
            scope=full[0].name.partition(":")[2] if len(full) == 1 else "",
            full=tuple(window.name for window in full if reason == "limit"),  # a try at overage is billed
        )
        if not covers(hold.scope, self._request.model):  # then that window is not what refused it
            hold.scope = ""
        self._payer.logbook.save(hold)
