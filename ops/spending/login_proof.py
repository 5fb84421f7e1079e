"""One tiny real turn on an account: the only proof that its login and its service work."""

import threading

from ops.agents.protocol import Request, Result
from ops.spending.assigning import Assignment
from ops.spending.paid_run import paid_run
from ops.spending.payer import Payer
from pm import money, prompts
from pm.quota.holds import CANARY_LIFTS, HoldReason, benches, lift

_SECONDS = 90
_PROVING = threading.Lock()  # so that two jobs do not pick one folder for their records


def prove_login(payer: Payer, assigned: Assignment, holder: str = "") -> None:
    """Afterwards the account is benched if, and only if, its turn failed. `holder`, if named, pays."""
    account = assigned.account
    with _PROVING:
        payer.log(f"proving the login of {account.id}")
        earlier = benches(payer.logbook, account.id, CANARY_LIFTS)
        result = _turn(payer, assigned, holder)
        if result.ending == "killed":
            result = _turn(payer, assigned, holder)
        if result.ending != "stopped":
            lift(payer.logbook, earlier)
        if result.ending in ("timeout", "error", "killed"):  # one that passed its budget is still a response
            reason: HoldReason = "outage" if result.ending == "timeout" else "canary"
            payer.bench(account, reason, f"The canary failed: {result.detail}")


def _turn(payer: Payer, assigned: Assignment, holder: str) -> Result:
    room_usd = payer.purse.held_for(holder) if holder else payer.purse.tightest().room_usd
    request = Request(
        prompt=prompts.render("canary"),
        charter=payer.charter,
        account=assigned.account,
        records=payer.new_folder(".canary"),
        budget_usd=min(money.CANARY_USD, room_usd) or money.CANARY_USD,
        seconds=_SECONDS,
        model=assigned.model,
        effort="low",
    )
    return paid_run(payer, "canary", request, holder=holder)
