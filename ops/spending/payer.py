"""What every paid run draws on: one date's money, and the logins that may pay."""

import itertools
import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path

from ops.agents import AGENTS
from ops.spending import assigning
from ops.spending.assigning import Assignment
from ops.spending.purse import Purse
from pm.book.schema import Account, AgentName, Charter
from pm.job import Job, Reason
from pm.logbook import Logbook
from pm.quota.holds import Hold, HoldReason
from pm.quota.readings import WEEK
from pm.quota.roster import Roster, note_switch, read_roster
from pm.tasks import Task
from pm.workspace import Workspace

_ASSIGNING = threading.Lock()  # so that two jobs cannot both take the last failover


@dataclass
class Payer:
    workspace: Workspace
    logbook: Logbook
    charter: Charter
    date: str
    tell: Callable[[str], None]  # what the person should hear of
    reason_to_stop: Callable[[], Reason | None] = lambda: None

    def __post_init__(self) -> None:
        self.purse = Purse(self.logbook, self.charter, self.date)

    def log(self, text: str, key: str = "") -> None:
        self.logbook.log(self.date, text, key)

    def new_folder(self, key: str) -> Path:
        """For one agent run; it is not made yet."""
        folders = (self.workspace.attempts(self.date, key) / str(number) for number in itertools.count(1))
        return next(folder for folder in folders if not folder.exists())

    def roster(self) -> Roster:
        return read_roster(self.logbook, self.charter, self.date)

    def account_for(self, agent: AgentName, task: Task | None, model: str) -> Account:
        """For a run beside the job's own, such as its judge. Raises NoAccount."""
        return self.roster().choose(agent, task, model, starting=False)

    def assign(self, task: Task, job: Job, among: Collection[str] | None = None) -> Assignment:
        """For a job's attempt, which sticks to its account and may fail over. Raises NoAccount."""
        with _ASSIGNING:
            roster = replace(self.roster(), among=among)
            assigned = assigning.assign(roster, task, job)
            account, last = assigned.account, assigning.last_account(job)
            if last not in ("", account.id):
                hold = roster.hold(last, assigned.model)
                if hold and hold.until:
                    note_switch(self.logbook, roster)
                self.tell(f"{job.key} failed over from {last} to {account.id}. {hold or ''}".strip())
            elif not last and account.agent != task.agent(self.charter):
                self.tell(
                    f"{job.key} fell back on {account.agent}: no {self.charter.agent} account had room."
                )
            if self.charter.billing == "plan" and WEEK not in roster.windows(account.id, assigned.model):
                self.tell(f"The quota of {account.id} was unknown, so it ran under the dollar caps alone.")
            return assigned

    def bench(self, account: Account, reason: HoldReason, why: str, fix: str = "") -> None:
        """Use the account for nothing more until it is proved again."""
        login = AGENTS[account.agent].login_command(account) if reason == "auth" and not fix else ""
        why = f"{why} {fix}".rstrip()
        self.tell(str(self.logbook.save(Hold(account=account.id, reason=reason, why=why, login=login))))
