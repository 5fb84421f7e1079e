"""The one way to run an agent: reserved before it starts, and counted however it ends."""

import time
from collections.abc import Callable
from typing import cast

from msgspec.structs import asdict

from fence.credentials import masked
from ops.agents import AGENTS
from ops.agents.protocol import Progress, QuotaWindow, Request, Result, RunAgent
from ops.spending.payer import Payer
from pm import clock
from pm.job import Job, Reason
from pm.quota.holds import HALTS, Hold, HoldReason
from pm.quota.readings import WEEK, Reading, covers
from pm.records import Charge, ChargeKind
from pm.text import dollars, duration, fenced, one_line
from pm.workspace import Workspace

_LONGEST_MESSAGE = 20_000  # characters in the logbook; the envelope and the transcript have it all
_LOOK_SECONDS = 2  # other jobs' readings count too, and so does the clock
_UNKNOWN_RESET_SECONDS = 3600
_LONG_RUNS = ("attempt", "bench")
# The kinds of run in which an ending benches the account. One stalled stream is no outage: a canary decides.
_BENCHES = {"limit": (*_LONG_RUNS, "canary"), "fence": (*_LONG_RUNS, "canary"), "outage": ("canary",)}


def paid_run(
    payer: Payer,
    kind: ChargeKind,
    request: Request,
    *,
    job: Job | None = None,
    holder: str = "",
    show: Callable[[Progress], None] = lambda progress: None,
    run: RunAgent | None = None,
) -> Result:
    """Spend from what the purse holds for `holder`: unless named, the job's uid, or else `kind`."""
    agent = AGENTS[request.account.agent]
    agent.CLI.version()  # a CLI that is not there is an error, not a run of unknown cost
    holder = holder or (job.uid if job else kind)
    charge = Charge(
        date=payer.date,
        at=clock.timestamp(),
        kind=kind,
        key=job.key if job else "",
        job=job.uid if job else "",
        agent=request.account.agent,
        account=request.account.id,
        model=request.model,
        records=payer.workspace.relative(request.records),
        reserved_usd=request.budget_usd,
        billed=payer.charter.billing == "api",
    )

    meter = Meter(payer, kind, request)

    def watch(progress: Progress) -> str | None:
        show(progress)
        quota = meter.watch(progress)  # first, so that every reading is kept
        return payer.reason_to_stop() or quota

    payer.purse.reserve(holder, charge)
    result = None
    try:
        result = (run or agent.run)(request, watch)
    finally:
        charge.billed |= meter.overage
        payer.purse.settle(holder, charge, result)
    meter.close(result)
    return result


def write_down(workspace: Workspace, job: Job, result: Result) -> None:
    """Fill in the job's last attempt. Its answer goes into the envelope before anything else can fail."""
    this, message = job.attempts[-1], masked(result.message)  # reports and pull requests repeat it
    workspace.nights.mkdir(parents=True, exist_ok=True)
    with (workspace.nights / f"{job.date}-envelope.md").open("a", encoding="utf-8") as envelope:
        heading = f"## {job.key}, run {len(job.attempts)}: {result.ending}, {dollars(result.cost_usd)}"
        envelope.write(f"{heading}\n\n{fenced(message or result.detail)}\n\n")
    # A connection that died while the machine slept is not the agent's failure.
    this.ending = "sleep" if result.slept and result.ending in ("timeout", "error") else result.ending
    this.detail, this.message = result.detail, message[-_LONGEST_MESSAGE:]
    if result.ending == "stopped" and result.detail in HALTS:
        this.ending, this.detail = result.detail, "The plan's quota stopped it."
    elif result.ending == "stopped" and result.detail == Reason.ABORTED:
        this.ending = Reason.KILLED
    this.denials = [f"{denial.tool}: {one_line(masked(denial.detail))}" for denial in result.denials]
    this.seconds, this.slept = result.seconds, result.slept
    if result.slept:
        job.remarks.append(f"The machine slept for {duration(result.slept)} while the agent worked.")


class Meter:
    def __init__(self, payer: Payer, kind: ChargeKind, request: Request) -> None:
        self._payer = payer
        self._kind = kind
        self._request = request
        self._on_a_plan = payer.charter.billing == "plan"
        self._heard: dict[str, tuple[QuotaWindow, Reading]] = {}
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
        stoppable = self._kind in _LONG_RUNS and (progress.windows or progress.steps) and not progress.refused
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
        elif result.ending == "auth" or self._kind in _BENCHES.get(result.ending, ()):
            self._payer.bench(account, cast(HoldReason, result.ending), result.detail, result.fix)

    def _hear(self, progress: Progress) -> bool:
        """Write down what is new, and say whether anything was."""
        payer = self._payer
        news = [w for w in progress.windows if w.name not in self._heard or self._heard[w.name][0] != w]
        for window in news:
            reading = Reading(
                account=self._request.account.id,
                at=clock.now().timestamp(),
                source="canary" if self._kind == "canary" else "run",
                date=payer.date,
                **asdict(window),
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
