"""The gate: every reason not to start that costs nothing to find out, cheapest first."""

from ops import pulls
from ops.agents import AGENTS
from ops.machine.power import read_power
from ops.night.context import Night, NightEnds
from ops.night.issues import read_issues
from ops.night.score import remarking_on_failure
from ops.probe import ensure_proved
from ops.sandbox.command import sandbox_fault
from ops.spending import assigning, sources
from ops.watch import pages
from ops.workers import machines_of, wait_for_one
from pm import watching
from pm.agenda import Agenda, start
from pm.blockers import gravest, no_account
from pm.book.schema import AgentName
from pm.errors import NightError
from pm.loops.due import LoopRecords, resting
from pm.quota.candidates import accounts_of
from pm.quota.holds import CANARY_LIFTS, GATE_LIFTS, HALTS, HoldReason, benches, lift
from pm.quota.roster import Roster
from pm.text import plural
from pm.workers import NoWorker


def gate(night: Night) -> None:
    night.reconcile()
    night.passed("interrupted", "failed")
    if not night.book.unreadable:
        night.passed("bad-book")
    night.require_go(under_way=False)
    charter = night.charter
    night.run.cap_usd = charter.cost_cap_per_night_usd
    night.passed("paused")
    if night.run.polled and (why := read_power().refusal(night.run.lanes[0], charter.min_battery_percent)):
        raise NightEnds("skipped-power", why)
    night.passed("skipped-power")
    read_issues(night)
    _look_at_sources(night)

    if not night.run.probe:
        pulls.take_news(night, night.remark, night.log)
    sources.snapshot(night.logbook, charter)
    agenda = night.agenda()
    for problem in agenda.problems:
        say = night.remark if problem.severity == "error" else night.log
        say(str(problem))
    start.queue(night.logbook, agenda)
    night.require_go(agenda)
    require_an_account(night.payer.roster().unbenched(), agenda)
    night.passed("budget-stop")

    _require_a_worker(night, agenda)
    night.passed("no-workers")
    _prove_the_fence(night, agenda)
    night.passed("fence-failed")
    if night.run.probe:
        raise NightEnds(
            None, f"The gates are open for {plural(len(agenda.tasks), 'job')}; NIGHT_PROBE stops here."
        )


def require_an_account(roster: Roster, agenda: Agenda) -> None:
    """Raises NightEnds unless there is a job that some account can pay for."""
    refusals = [assigning.no_account(roster, task, agenda.unfinished(task)) for task in agenda.tasks]
    if all(refusals):
        held = next(no_account(agenda, filter(None, refusals)), None)
        raise NightEnds(held.halt, str(held)) if held else NightEnds(None, "There is nothing to do.")


def _require_a_worker(night: Night, agenda: Agenda) -> None:
    """Raises NoWorker unless there is a job that some machine can take."""
    refusals = []
    with machines_of(night.payer) as machines:
        for task in agenda.tasks:
            try:
                if not task.watches:
                    wait_for_one(machines, task, agenda.unfinished(task), night.reason_to_stop)
                return
            except NoWorker as nobody:
                refusals.append(nobody)
    raise refusals[0]


def _prove_the_fence(night: Night, agenda: Agenda) -> None:
    """For the fallback agent too, which a job may turn to at any moment."""
    if fault := sandbox_fault():
        raise NightEnds("fence-failed", fault)
    charter, agents = night.charter, set[AgentName]()
    for task in agenda.tasks:
        job = agenda.unfinished(task)
        agents.add(assigning.agent_of(charter, task, job))
        other = assigning.fallback_for(charter, task, job)
        if other and not assigning.cannot(charter, task, other):
            agents.add(other)
    faults = {agent: found for agent in sorted(agents) if (found := _fault(night, agent))}
    for account in accounts_of(charter):
        lift(night.logbook, benches(night.logbook, account.id, GATE_LIFTS))
        if account.agent in faults:
            night.payer.bench(account, *faults[account.agent])
    if faults and (night.run.probe or faults.keys() == agents):
        raise NightEnds(*gravest((HALTS[reason], why) for reason, why in faults.values()))
    require_an_account(night.payer.roster().unbenched(CANARY_LIFTS), agenda)


def _fault(night: Night, agent: AgentName) -> tuple[HoldReason, str] | None:
    try:
        AGENTS[agent].CLI.version()
        AGENTS[agent].unscriptable()  # raises if an administrator's settings cannot be read
    except NightError as error:
        return "install", str(error)
    fault = ensure_proved(night.workspace, night.charter, agent)
    return ("fence", fault) if fault else None


def _look_at_sources(night: Night) -> None:
    """Before the agenda is drawn up, so that no change means no model."""
    loops = [
        loop for loop in night.book.loops if loop.works_on == "sources" and loop.order.lane in night.run.lanes
    ]
    if not loops or night.run.probe:
        return
    records = LoopRecords(night.workspace, night.logbook, night.charter, night.answers())
    if any(not resting(night.book, records.standing(loop, night.date)) for loop in loops):
        with remarking_on_failure(night, "the watched pages"):
            look = pages.look(night.workspace, night.logbook, night.charter, night.date)
            for line in watching.unknown(look):
                night.remark(line)
