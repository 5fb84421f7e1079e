"""One agent run at a job, and what its ending means."""

import time
from pathlib import Path

from ops.agents.protocol import Progress, Request
from ops.job.active import ActiveJob
from ops.job.guidance import guidance_at
from ops.job.prompt import job_prompt
from ops.spending.assigning import Assignment
from ops.spending.login_proof import prove_login
from ops.spending.paid_run import paid_run, write_down
from ops.spending.purse import estimate
from pm.book.schema import AgentName
from pm.closing import says_blocked
from pm.job import Attempt, Blocked, Failed, Interrupted, Job, NotAccepted, Reason
from pm.money import SMALLEST_BUDGET_USD, spent_on
from pm.quota.holds import HALTS
from pm.quota.roster import NoAccount
from pm.text import dollars, one_line
from pm.workspace import Workspace

_PROGRESS_SECONDS = 2
_GLITCHES_IN_A_ROW = 2  # that one run of the night rides out


def attempt(active: ActiveJob) -> Attempt:
    """Run the agent, going on with its conversation if it was interrupted, on whichever account may."""
    if stop := used_up(active):
        raise stop
    try:
        assigned = active.payer.assign(active.task, active.job, active.machine.accounts)
    except NoAccount as none:
        raise Interrupted(Reason(none.reason), str(none)) from None
    this, glitches = _run(active, assigned), 0
    # From here on nothing is raised: the caller has yet to take what the agent left in the copy.
    while this.ending in (*HALTS, Reason.KILLED):
        if this.ending in (Reason.OUTAGE, Reason.KILLED):
            glitches += 1
            _hold_again(active)
        if used_up(active) or glitches > _GLITCHES_IN_A_ROW:
            break
        if this.ending == Reason.OUTAGE:
            prove_login(active.payer, assigned, active.job.uid)
        try:
            assigned = active.payer.assign(active.task, active.job, active.machine.accounts)
        except NoAccount as none:
            this.detail = str(none)
            break
        if this.ending in (Reason.OUTAGE, Reason.KILLED):
            active.job.remarks.append(f"{this.detail} It was started again, and spent no attempt.")
        this = _run(active, assigned)
    return this


def _hold_again(active: ActiveJob) -> None:
    """A run of unknown cost took all that was held for the job, though not from the job's own budget."""
    purse, uid = active.payer.purse, active.job.uid
    if purse.held_for(uid) < SMALLEST_BUDGET_USD:
        purse.hold_what_fits(uid, active.task.budget(active.charter) - spent_on(active.logbook, uid))


def used_up(active: ActiveJob) -> NotAccepted | None:
    if reason := active.payer.reason_to_stop():
        return Interrupted(Reason(reason))
    if active.payer.purse.held_for(active.job.uid) < SMALLEST_BUDGET_USD:
        return Failed(Reason.BUDGET, "Its budget ran out before another attempt.")
    if _seconds_left(active) <= 0:
        return Failed(Reason.TIMEOUT, "Its time ran out before another attempt.")
    return None


def _seconds_left(active: ActiveJob) -> float:
    return active.charter.timeout_minutes * 60 - active.job.agent_seconds


def _run(active: ActiveJob, assigned: Assignment) -> Attempt:
    payer, job, order, charter = active.payer, active.job, active.task.order, active.charter
    account, model = assigned.account, assigned.model
    budget, seconds = payer.purse.held_for(job.uid), _seconds_left(active)
    prompt = job_prompt(
        charter,
        active.branch,
        active.task,
        job,
        agent=account.agent,
        copy=active.copy.path,
        lent=active.lend(),
        budget=budget,
    )
    resume = _conversation(payer.workspace, job, account.agent)
    records, effort = payer.new_folder(job.key), order.effort or charter.effort
    told = time.monotonic()

    def show(progress: Progress) -> None:
        nonlocal told
        if progress.doing and time.monotonic() - told > _PROGRESS_SECONDS:
            doing = f"attempt {job.attempts_spent + 1}, step {progress.steps}: {one_line(progress.doing, 80)}"
            if doing != job.doing:
                job.doing, told = doing, time.monotonic()
                job.running_usd = progress.usd or estimate(active.logbook, progress.tokens)
                active.save()

    with active.copy.agent() as run:
        this = Attempt(
            records=payer.workspace.relative(records),
            agent=account.agent,
            account=account.id,
            model=model,
            effort=effort,
            worker=job.worker,
        )
        job.attempts.append(this)
        active.step(f"attempt {job.attempts_spent + 1}, with {dollars(budget)}")
        request = Request(
            prompt=prompt,
            charter=charter,
            account=account,
            records=records,
            budget_usd=budget,
            seconds=seconds,
            model=model,
            effort=effort,
            resume=resume,
            role=order.role,
            subagents=tuple(guidance_at(active.copy.objects, job.start).subagents),
        )
        result = paid_run(payer, "attempt", request, job=job, show=show, run=run)
        job.running_usd = None
        write_down(payer.workspace, job, result)
        for name in result.failed_servers:
            job.remark(f"The MCP server {one_line(name)} did not start, so the agent worked without it.")
        active.save()
    return this


def require_finished(this: Attempt) -> None:
    """Raises NotAccepted unless the agent ended its work by itself and does not say that it is blocked."""
    if this.ending == "stopped":
        raise Interrupted(Reason(this.detail))
    if not this.counts:
        raise Interrupted(Reason(this.ending), this.detail)
    if this.ending != "completed":
        raise Failed(Reason.AGENT if this.ending == "error" else Reason(this.ending), this.detail)
    if says_blocked(this.message):
        raise Blocked(None, one_line(this.closing.need if this.closing else this.message, 600))


def _conversation(workspace: Workspace, job: Job, agent: AgentName) -> Path | None:
    """The records of the interrupted run to go on from, if it got far enough to leave a transcript."""
    for earlier in reversed(job.kept_attempts):
        records = workspace.root / earlier.records
        if earlier.counts or (earlier.agent, earlier.worker) != (agent, job.worker):
            break
        if any(records.glob("transcript/**/*.jsonl")):
            return records
    return None
