"""A job's assignment: the agent, account and model of its next attempt. It spends and writes nothing."""

from dataclasses import dataclass, replace

from ops.agents import AGENTS
from pm.book.schema import Account, AgentName, Charter, Order
from pm.job import Job
from pm.quota.candidates import candidates, why_none
from pm.quota.roster import NoAccount, Roster
from pm.tasks import Task


@dataclass(frozen=True)
class Assignment:
    account: Account
    model: str


def assign(roster: Roster, task: Task, job: Job | None) -> Assignment:
    """Raises NoAccount. `job` is the work so far, if there is any."""
    charter, agent = roster.charter, agent_of(roster.charter, task, job)
    try:
        return _assign_to(roster, agent, task, job)
    except NoAccount as full:
        if not full.until or not (other := fallback_for(charter, task, job)):
            raise
        if why := cannot(charter, task, other):
            raise NoAccount(full.holds, f"It cannot fall back: {why}") from None
        try:
            return _assign_to(roster, other, task, job)
        except NoAccount as full_too:
            raise NoAccount([*full.holds, *full_too.holds]) from None


def no_account(roster: Roster, task: Task, job: Job | None) -> NoAccount | None:
    """Why the job may not start, if so. Finished work needs an account only for its review."""
    charter = roster.charter
    reviewer = (charter.judge_agent or agent_of(charter, task, job)) if task.order.review else None
    try:
        if not awaits_its_check(job):
            assign(roster, task, job)
        elif reviewer:
            replace(roster, among=None).choose(reviewer, task, "", starting=False)
    except NoAccount as none:
        return none
    if reviewer and not candidates(charter, reviewer, task):
        return NoAccount([], f"Nobody could review it. {why_none(charter, reviewer, task)}")
    return None


def awaits_its_check(job: Job | None) -> bool:
    """Or has doubted work to land: either way it can end without an agent."""
    last = job.last_attempt if job else None
    return bool(job and last and (job.doubted or (last.counts and not last.feedback)))


def agent_of(charter: Charter, task: Task, job: Job | None) -> AgentName:
    """A job that began on the fallback agent stays with it, since its conversation is there."""
    other = fallback_for(charter, task, None)
    stays = other and job and job.attempts and job.attempts[-1].agent == other
    return other if other and stays else task.agent(charter)


def fallback_for(charter: Charter, task: Task, job: Job | None) -> AgentName | None:
    """Only for a new job, and not for one whose order names its agent."""
    other = charter.fallback_agent
    if not other or other == charter.agent or task.order.agent or (job and job.attempts):
        return None
    return other if candidates(charter, other, task) else None


def cannot(charter: Charter, task: Task, agent: AgentName) -> str | None:
    return AGENTS[agent].cannot(
        charter,
        model=model_for(charter, task.order, agent),
        hosts=(*task.order.network, *charter.network),
        services=bool(task.repo and task.repo.services),
    )


def model_for(charter: Charter, order: Order | None, agent: AgentName, failures: int = 0) -> str:
    """The order's model, else the charter's; each failed attempt moves on to the next in `model_ladder`."""
    default = AGENTS[agent].CLI.default_model
    ordered = order.model if order and (order.agent or charter.agent) == agent else ""
    if agent != charter.agent:  # the charter's models are another CLI's
        return ordered or default
    ladder = charter.model_ladder
    first = ordered or charter.model or next(iter(ladder), default)
    above = ladder[ladder.index(first) + 1 :] if first in ladder else () if ordered else ladder
    return (first, *above)[min(failures, len(above))]


def model_of(charter: Charter, task: Task, job: Job | None, agent: AgentName) -> str:
    return model_for(charter, task.order, agent, job.attempts_spent - job.rebased if job else 0)


def last_account(job: Job | None) -> str:
    return job.attempts[-1].account if job and job.attempts else ""


def _assign_to(roster: Roster, agent: AgentName, task: Task, job: Job | None) -> Assignment:
    model = model_of(roster.charter, task, job, agent)
    under_way = job and job.outcome == "running" and job.attempts and job.attempts[-1].counts
    return Assignment(
        roster.choose(agent, task, model, last=last_account(job), starting=not under_way), model
    )
