"""The canary: one tiny real turn, because a CLI's own login status only looks at local files."""

from ops.agents.protocol import Request
from ops.night import accounts
from ops.night.attended import attend
from ops.night.context import Night, Over
from ops.night.paid_run import HALTS, paid_run
from ops.night.survey import agenda_of
from pm import clock, money, prompts
from pm.agenda.models import model_for
from pm.book.schema import AgentName
from pm.errors import NightError
from pm.logbook.records import Run
from pm.workspace import Workspace

_SECONDS = 90


def canary(night: Night) -> None:
    night.require_go()
    models = {}
    for task in reversed(agenda_of(night).tasks):
        agent = task.agent(night.charter)
        models[agent] = model_for(night.charter, task.order, agent)
    for agent, model in models.items():
        prove_login(night, agent, model)
    night.passed("auth-failed", "outage", "skipped-quota")


def prove_login(night: Night, agent: AgentName, model: str) -> None:
    account = accounts.account_for(night, agent, None)
    night.log(f"proving the login of {account.id}")
    request = Request(
        prompt=prompts.render("canary"),
        charter=night.charter,
        account=account,
        records=night.new_records(".canary"),
        budget_usd=min(money.CANARY_USD, night.purse.tightest().room_usd) or money.CANARY_USD,
        seconds=_SECONDS,
        model=model,
        effort="low",
    )
    result = paid_run(night, "canary", request)
    night.require_go()
    if result.ending in HALTS:
        raise Over(HALTS[result.ending], accounts.cause_and_fix(account, result))
    if result.ending not in ("completed", "budget"):  # a response that passed the budget is still a response
        raise Over(
            "outage" if result.ending == "timeout" else "failed", f"The canary failed: {result.detail}"
        )


def standalone_canary(workspace: Workspace) -> None:
    """Prove the charter's login outside a night. Its cost is counted, but it leaves no run behind."""
    with attend(workspace) as desk:
        now = clock.now()
        run = Run(date=clock.night_date(now).isoformat(), started=now.isoformat(), lanes=())
        night = Night(workspace, desk.logbook, run)
        charter = night.charter
        try:
            night.require_go()
            prove_login(night, charter.agent, model_for(charter, None, charter.agent))
        except Over as over:
            raise NightError(over.why, exit_code=1) from None
