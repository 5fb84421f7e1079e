"""One agent run at a job, and what its ending means."""

import time
from pathlib import Path

from ops.agents.protocol import Progress, Request, Result
from ops.job.active import Shift
from ops.job.prompt import job_prompt
from ops.job.stops import Stop, interrupted
from ops.spending import accounts
from ops.spending.paid_run import paid_run
from ops.spending.seats import Seat
from pm.book.schema import AgentName
from pm.closing import says_blocked
from pm.job import Attempt, Job
from pm.quota.holds import HALTS
from pm.quota.roster import NoAccount
from pm.text import dollars, duration, fenced, one_line
from pm.workspace import Workspace

_SMALLEST_BUDGET_USD = 0.001
_LONGEST_MESSAGE = 20_000  # characters in the logbook; the envelope and the transcript have it all
_PROGRESS_SECONDS = 2


def attempt(shift: Shift) -> Attempt:
    """Run the agent, going on with its conversation if it was interrupted, on whichever account may."""
    if stop := _used_up(shift):
        raise stop
    try:
        this = _run(shift, accounts.take_seat(shift.night, shift.task, shift.job))
    except NoAccount as none:
        raise interrupted(none.reason, str(none)) from None
    # From here on nothing is raised: the caller has yet to take what the agent left in the copy.
    while this.ending in HALTS and not _used_up(shift):
        try:
            this = _run(shift, accounts.take_seat(shift.night, shift.task, shift.job))
        except NoAccount as none:
            this.detail = str(none)
            break
    return this


def _used_up(shift: Shift) -> Stop | None:
    if reason := shift.night.reason_to_stop():
        return interrupted(reason)
    if shift.night.purse.held_for(shift.job.uid) < _SMALLEST_BUDGET_USD:
        return Stop("failed", "budget", "Its budget ran out before another attempt.")
    if _seconds_left(shift) <= 0:
        return Stop("failed", "timeout", "Its time ran out before another attempt.")
    return None


def _seconds_left(shift: Shift) -> float:
    return shift.night.charter.timeout_minutes * 60 - shift.job.agent_seconds


def _run(shift: Shift, seat: Seat) -> Attempt:
    night, job, order, charter = shift.night, shift.job, shift.task.order, shift.night.charter
    account, model = seat.account, seat.model
    budget, seconds = night.purse.held_for(job.uid), _seconds_left(shift)
    prompt = job_prompt(
        charter,
        shift.branch,
        shift.task,
        job,
        agent=account.agent,
        copy=shift.copy.path,
        lent=shift.lend(),
        budget=budget,
    )
    resume = _conversation(night.workspace, job, account.agent)
    records = night.new_records(job.key)
    told = time.monotonic()

    def show(progress: Progress) -> None:
        nonlocal told
        if progress.doing and time.monotonic() - told > _PROGRESS_SECONDS:
            doing = f"attempt {job.attempts_spent + 1}, step {progress.steps}: {one_line(progress.doing, 80)}"
            if doing != job.doing:
                job.doing, told = doing, time.monotonic()
                shift.save()

    with shift.copy.site() as site:
        this = Attempt(records=night.relative(records), agent=account.agent, account=account.id, model=model)
        job.attempts.append(this)
        shift.step(f"attempt {job.attempts_spent + 1}, with {dollars(budget)}")
        request = Request(
            prompt=prompt,
            charter=charter,
            account=account,
            records=records,
            budget_usd=budget,
            seconds=seconds,
            site=site,
            model=model,
            effort=order.effort or charter.effort,
            resume=resume,
            role=order.role,
        )
        result = paid_run(night, "attempt", request, job=job, show=show)
        write_down(night.workspace, job, result)
        shift.save()
    return this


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


def require_finished(this: Attempt) -> None:
    """Raises Stop unless the agent ended its work by itself and does not say that it is blocked."""
    if this.ending == "stopped":
        raise interrupted(this.detail)
    if not this.counts:
        raise interrupted(this.ending, this.detail)
    if this.ending != "completed":
        raise Stop("failed", "agent" if this.ending == "error" else this.ending, this.detail)
    if says_blocked(this.message):
        raise Stop("blocked", None, one_line(this.closing.need if this.closing else this.message, 600))


def _conversation(workspace: Workspace, job: Job, agent: AgentName) -> Path | None:
    """The records of the interrupted run to go on from, if it got far enough to leave a transcript."""
    for earlier in reversed(job.attempts):
        records = workspace.root / earlier.records
        if earlier.counts or earlier.agent != agent:
            break
        if any(records.glob("transcript/**/*.jsonl")):
            return records
    return None
