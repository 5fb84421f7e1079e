"""The one way that a night runs an agent: reserved before it starts, and counted however it ends."""

from collections.abc import Callable

from ops.agents import AGENTS
from ops.agents.protocol import Progress, Request, Result
from ops.night.context import Night
from ops.spending.meter import Meter
from pm import clock
from pm.job import Job
from pm.records import Charge, ChargeKind


def paid_run(
    night: Night,
    kind: ChargeKind,
    request: Request,
    *,
    job: Job | None = None,
    holder: str = "",
    show: Callable[[Progress], None] = lambda progress: None,
) -> Result:
    """Spend from what the purse holds for `holder`: unless named, the job's uid, or else `kind`."""
    agent = AGENTS[request.account.agent]
    agent.CLI.version()  # a CLI that is not there is an error, not a run of unknown cost
    holder = holder or (job.uid if job else kind)
    charge = Charge(
        date=night.date,
        at=clock.now().isoformat(timespec="seconds"),
        kind=kind,
        key=job.key if job else "",
        job=job.uid if job else "",
        agent=request.account.agent,
        account=request.account.id,
        model=request.model,
        records=night.relative(request.records),
        reserved_usd=request.budget_usd,
        billed=night.charter.billing == "api",
    )

    meter = Meter(night, kind, request)

    def watch(progress: Progress) -> str | None:
        show(progress)
        quota = meter.watch(progress)  # first, so that every reading is kept
        return night.reason_to_stop() or quota

    night.purse.reserve(holder, charge)
    result = None
    try:
        result = agent.run(request, watch)
    finally:
        charge.billed |= meter.overage
        night.purse.settle(holder, charge, result)
    meter.close(result)
    return result
