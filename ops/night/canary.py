"""The canary: one tiny real turn on each account that tonight needs.

A CLI's own login status only looks at local files. The turn also brings the first fresh quota reading.
"""

from collections.abc import Iterator
from functools import partial

from ops.forecast.survey import survey
from ops.night.context import Night, NightEnds
from ops.night.gate import require_an_account
from ops.recovery.current import locked
from ops.spending import assigning
from ops.spending.assigning import Assignment, model_for
from ops.spending.login_proof import prove_login
from ops.spending.payer import Payer
from pm import clock
from pm.agenda import Agenda
from pm.errors import CannotDo
from pm.quota.candidates import candidates, why_none
from pm.quota.holds import CANARY_LIFTS, benches
from pm.workspace import Workspace


def canary(night: Night) -> None:
    night.require_go()
    proved: set[str] = set()
    agenda = night.agenda()
    # Each reading may change what is needed: a full account calls for the fallback agent's.
    while assigned := next(
        (assigned for assigned in _needed(night.payer, agenda) if assigned.account.id not in proved), None
    ):
        proved.add(assigned.account.id)
        prove_login(night.payer, assigned)
        night.require_go()
        agenda = night.agenda()
    try:
        require_an_account(night.payer.roster(), agenda)
    except NightEnds as over:
        if over.halt == "skipped-quota":  # a login works, or its quota could not have been read
            night.passed("auth-failed", "outage")
        raise
    night.passed("auth-failed", "outage", "skipped-quota")


def _needed(payer: Payer, agenda: Agenda) -> Iterator[Assignment]:
    """Where each job may run; and, if they are benched, the accounts that its judge or fallback would use."""
    charter, roster = payer.charter, payer.roster()
    if_proved = roster.unbenched(CANARY_LIFTS)
    for task in agenda.tasks:
        job = agenda.unfinished(task)
        own, fallback = assigning.agent_of(charter, task, job), assigning.fallback_for(charter, task, job)
        judge = (charter.judge_agent or own) if charter.judge or task.order.review else None
        working = set()
        if not assigning.awaits_its_check(job):
            working.add(own)
            if not assigning.no_account(roster, task, job):
                working.add(assigning.assign(roster, task, job).account.agent)
        for agent in filter(None, dict.fromkeys((own, fallback, judge))):
            model = assigning.model_of(charter, task, job, agent)
            for account in roster.options(agent, task, model, last=assigning.last_account(job)):
                is_wanted = agent in working or roster.hold(account.id, model)
                if is_wanted and not if_proved.hold(account.id, model):
                    yield Assignment(account, model)


def standalone_canary(workspace: Workspace) -> None:
    """Prove the pool's logins outside a night, and in spite of STOP. The cost is counted."""
    with locked(workspace) as current:
        charter, logbook, date = current.charter, current.logbook, clock.tonight()
        payer = Payer(workspace, logbook, charter, date, partial(logbook.log, date))
        model = model_for(charter, None, charter.agent)
        pool = [Assignment(account, model) for account in candidates(charter, charter.agent, None)]
        if not (tried := pool or list(dict.fromkeys(_needed(payer, survey(current, date))))):
            raise CannotDo(why_none(charter, charter.agent, None))
        for assigned in tried:
            hold = payer.roster().hold(assigned.account.id, assigned.model)
            if hold and hold.until and hold.reason != "quota":  # a turn would be refused, or billed
                raise CannotDo(f"The login was not tested. {hold}")
            prove_login(payer, assigned)
            if failed := benches(logbook, assigned.account.id, CANARY_LIFTS):
                fix = "" if failed[-1].reason == "auth" else "Check the network, and try again."
                raise CannotDo(str(failed[-1]), fix)
