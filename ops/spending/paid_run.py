"""The one way to run an agent: reserved before it starts, and counted however it ends."""

from collections.abc import Callable

from ops.agents import AGENTS
from ops.agents.protocol import Progress, Request, Result
from ops.spending.meter import Meter
from ops.spending.payer import Payer
from pm import clock
from pm.job import Job
from pm.quota.holds import HALTS
from pm.records import Charge, ChargeKind
from pm.text import dollars, duration, fenced, one_line
from pm.workspace import Workspace

_LONGEST_MESSAGE = 20_000  # characters in the logbook; the envelope and the transcript have it all


def paid_run(
    payer: Payer,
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
        date=payer.date,
        at=clock.now().isoformat(timespec="seconds"),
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
        result = agent.run(request, watch)
    finally:
        charge.billed |= meter.overage
        payer.purse.settle(holder, charge, result)
    meter.close(result)
    return result


def write_down(workspace: Workspace, job: Job, result: Result) -> None:
    """Fill in the job's last attempt. Its answer goes into the envelope before anything else can fail."""
    this = job.attempts[-1]
    workspace.nights.mkdir(parents=True, exist_ok=True)
    with (workspace.nights / f"{job.date}-envelope.md").open("a", encoding="utf-8") as envelope:
        heading = f"## {job.key}, run {len(job.attempts)}: {result.ending}, {dollars(result.cost_usd)}"
        envelope.write(f"{heading}\n\n{fenced(result.message or result.detail)}\n\n")
    # A connection that died while the machine slept is not the agent's failure.
    this.ending = "sleep" if result.slept and result.ending in ("timeout", "error") else result.ending
    this.detail, this.message = result.detail, result.message[-_LONGEST_MESSAGE:]
    if result.ending == "stopped" and result.detail in HALTS:
        this.ending, this.detail = result.detail, "The plan's quota stopped it."
    this.denials = [f"{denial.tool}: {one_line(denial.detail)}" for denial in result.denials]
    this.seconds, this.slept = result.seconds, result.slept
    if result.slept:
        job.remarks.append(f"The machine slept for {duration(result.slept)} while the agent worked.")
