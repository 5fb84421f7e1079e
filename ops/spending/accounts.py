"""Which login pays for a run of this night, and what the report must say about it."""

import threading

from ops.agents import AGENTS
from ops.agents.protocol import Result
from ops.night.context import Night
from ops.spending import seats
from ops.spending.seats import Seat
from pm.agenda.tasks import Task
from pm.book.schema import Account, AgentName
from pm.job import Job
from pm.quota.holds import Hold, Reason
from pm.quota.readings import WEEK
from pm.quota.roster import NoAccount as NoAccount
from pm.quota.roster import Roster, note_switch, read_roster

_SEATING = threading.Lock()  # so that two jobs cannot both take the last failover


def account_for(night: Night, agent: AgentName, task: Task | None, *, model: str = "") -> Account:
    """The account for one run on `task`, or for work that belongs to no repository. Raises NoAccount."""
    return roster(night).choose(agent, task, model, starting=False)


def take_seat(night: Night, task: Task, job: Job) -> Seat:
    """The same for a job's own attempt, which sticks to its account and may fail over. Raises NoAccount."""
    with _SEATING:
        now = roster(night)
        seat = seats.seat(now, task, job)
        account, last = seat.account, seats.last_account(job)
        if last not in ("", account.id):
            hold = now.hold(last, seat.model)
            if hold and hold.until:
                note_switch(night.logbook, now)
            tell(night, f"{job.key} failed over from {last} to {account.id}. {hold or ''}".strip())
        elif not last and account.agent != task.agent(night.charter):
            tell(night, f"{job.key} fell back on {account.agent}: no {night.charter.agent} account had room.")
        if night.charter.billing == "plan" and WEEK not in now.windows(account.id, seat.model):
            tell(night, f"The quota of {account.id} was unknown, so it ran under the dollar caps alone.")
        return seat


def roster(night: Night) -> Roster:
    return read_roster(night.logbook, night.charter, night.date)


def bench(night: Night, account: Account, reason: Reason, why: str) -> None:
    """Use the account for nothing more until it is proved again."""
    tell(night, str(night.logbook.save(Hold(account=account.id, reason=reason, why=why))))


def cause_and_fix(account: Account, result: Result) -> str:
    if result.ending == "auth":
        return f"{result.detail} Log in with: {AGENTS[account.agent].login_command(account)}"
    return result.detail


def tell(night: Night, text: str) -> None:
    """Outside a night there is no report, and a remark would leave a run behind."""
    (night.remark if night.run.id else night.log)(text)
