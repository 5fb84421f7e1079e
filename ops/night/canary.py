"""The canary: one tiny real turn on each account that tonight needs.

A CLI's own login status only looks at local files. The turn also brings the first fresh quota reading.
"""

from collections.abc import Iterator

from ops.agents.models import model_for
from ops.agents.protocol import Request
from ops.forecast.survey import agenda_of
from ops.night.context import Night, Over
from ops.night.gate import require_an_account
from ops.recovery.current import attend
from ops.spending import accounts, seats
from ops.spending.paid_run import paid_run
from ops.spending.seats import Seat
from pm import clock, money, prompts
from pm.errors import NightError
from pm.quota.candidates import candidates, why_none
from pm.quota.holds import CANARY_LIFTS, Reason, benches, lift
from pm.records import Run
from pm.workspace import Workspace

_SECONDS = 90


def canary(night: Night) -> None:
    night.require_go()
    proved: set[str] = set()
    # Each reading may change what is needed: a full account calls for the fallback agent's.
    while seat := next((seat for seat in _needed(night) if seat.account.id not in proved), None):
        proved.add(seat.account.id)
        _prove(night, seat)
        night.require_go()
    try:
        require_an_account(accounts.roster(night), agenda_of(night))
    except Over as over:
        if over.halt == "skipped-quota":  # a login works, or there would be no word of its quota
            night.passed("auth-failed", "outage")
        raise
    night.passed("auth-failed", "outage", "skipped-quota")


def _needed(night: Night) -> Iterator[Seat]:
    """Where each job may run; and, if they are benched, the accounts that its judge or fallback would use."""
    charter, agenda, roster = night.charter, agenda_of(night), accounts.roster(night)
    hopeful = roster.unbenched(CANARY_LIFTS)
    for task in agenda.tasks:
        job = agenda.unfinished(task)
        own, fallback = seats.agent_of(charter, task, job), seats.fallback_for(charter, task, job)
        judge = (charter.judge_agent or own) if charter.judge or task.order.review else None
        working = set()
        if not seats.awaits_its_check(job):
            working.add(own)
            if not seats.unseated(roster, task, job):
                working.add(seats.seat(roster, task, job).account.agent)
        for agent in filter(None, dict.fromkeys((own, fallback, judge))):
            model = seats.model_of(charter, task, job, agent)
            for account in roster.options(agent, task, model, last=seats.last_account(job)):
                if not hopeful.hold(account.id, model) and (
                    agent in working or roster.hold(account.id, model)
                ):
                    yield Seat(account, model)


def _prove(night: Night, seat: Seat) -> None:
    """Afterwards the account is benched if, and only if, its turn failed."""
    account = seat.account
    night.log(f"proving the login of {account.id}")
    request = Request(
        prompt=prompts.render("canary"),
        charter=night.charter,
        account=account,
        records=night.new_records(".canary"),
        budget_usd=min(money.CANARY_USD, night.purse.tightest().room_usd) or money.CANARY_USD,
        seconds=_SECONDS,
        model=seat.model,
        effort="low",
    )
    earlier = benches(night.logbook, account.id, CANARY_LIFTS)
    result = paid_run(night, "canary", request)
    if result.ending != "stopped":
        lift(night.logbook, earlier)
    if result.ending in ("timeout", "error"):  # one that passed its budget is still a response
        reason: Reason = "outage" if result.ending == "timeout" else "canary"
        accounts.bench(night, account, reason, f"The canary failed: {result.detail}")


class _ByDay(Night):
    def reason_to_stop(self) -> None:
        """STOP is for nights, and this test is one that the person asked for."""


def standalone_canary(workspace: Workspace) -> None:
    """Prove the pool's logins outside a night. The cost is counted, but it leaves no run behind."""
    with attend(workspace) as desk:
        now = clock.now()
        run = Run(date=clock.night_date(now).isoformat(), started=now.isoformat(), lanes=("night", "day"))
        night = _ByDay(workspace, desk.logbook, run)
        charter, model = night.charter, model_for(night.charter, None, night.charter.agent)
        pool = [Seat(account, model) for account in candidates(charter, charter.agent, None)]
        if not (tried := pool or list(dict.fromkeys(_needed(night)))):
            raise NightError(why_none(charter, charter.agent, None), exit_code=1)
        for seat in tried:
            hold = accounts.roster(night).hold(seat.account.id, seat.model)
            if hold and hold.until and hold.reason != "quota":  # a turn would be refused, or billed
                raise NightError(f"The login was not tested. {hold}", exit_code=1)
            _prove(night, seat)
            if failed := benches(night.logbook, seat.account.id, CANARY_LIFTS):
                raise NightError(str(failed[-1]), exit_code=1)
