"""Fixing tonight's ranking, once for a date. The model may re-rank; on any failure the rules stand."""

import msgspec

from health.judge.answer import closed_schema
from ops.agents.protocol import Request
from ops.night.context import Night
from ops.spending.assigning import model_for
from ops.spending.paid_run import paid_run
from pm import prompts, search
from pm.agenda import Agenda, start
from pm.errors import NightError, print_if_bug
from pm.planner.record import Ranking, record, recorded
from pm.planner.rules import Pick, ranked
from pm.quota.roster import NoAccount
from pm.tasks import Task
from pm.text import one_line

_BUDGET_USD = 0.25
_SECONDS = 120
_MOST_SHOWN = 30
_PLACE = closed_schema({"id": {"type": "string"}, "why": {"type": "string"}})
_SCHEMA = closed_schema({"ranking": {"type": "array", "items": _PLACE}})


class _Place(msgspec.Struct):
    id: str
    why: str


class _Answer(msgspec.Struct):
    ranking: list[_Place]


def fix_picks(night: Night) -> Agenda:
    """Record the planner's choice, if it had one to make. Returns the agenda that follows from it."""
    agenda = night.agenda()
    if not agenda.picks or recorded(night.logbook, night.date):
        return agenda
    for pick in agenda.picks[:_MOST_SHOWN]:
        pick.related = [
            str(hit) for hit in search.related(night.logbook, pick.title, repo=pick.repo, key=pick.id)
        ]
    rules = Ranking(date=night.date, picks=agenda.picks)
    record(night.workspace, night.logbook, rules)  # first, so that no crash pays the model twice
    if night.charter.planner != "model" or sum(bool(pick.score) for pick in rules.picks) < 2:
        return agenda
    try:
        agenda = _rerank(night, agenda)
    except Exception as error:  # a failed ranking must not stop the night
        print_if_bug(error, NoAccount, msgspec.ValidationError)
        rules.remark = f"The model could not rank, so the rules stand: {one_line(str(error))}"
        night.remark(rules.remark)
        record(night.workspace, night.logbook, rules)
        agenda = night.agenda()
    start.queue(night.logbook, agenda)  # the gate queued what the rules had picked
    return agenda


def _rerank(night: Night, by_rules: Agenda) -> Agenda:
    tasks = {task.id: task for task in (*by_rules.tasks, *(skip.task for skip in by_rules.skipped))}
    shown = [pick for pick in by_rules.picks if pick.score][:_MOST_SHOWN]
    said = _ask(night, shown, [tasks[pick.id] for pick in shown])
    picks = [
        msgspec.structs.replace(pick, model_says=one_line(said.get(pick.id, ""), 400))
        for pick in ranked(by_rules.picks, list(said))
    ]
    ranking = Ranking(date=night.date, by="model", picks=picks)
    record(night.workspace, night.logbook, ranking)
    agenda = night.agenda()
    proved = {task.agent(night.charter) for task in by_rules.tasks}
    if unproved := next((task for task in agenda.tasks if task.agent(night.charter) not in proved), None):
        raise NightError(f"It picked {unproved.id}, whose CLI has not been through tonight's gates.")
    for pick in picks:
        pick.chosen = any(task.id == pick.id for task in agenda.tasks)
    record(night.workspace, night.logbook, ranking)
    return agenda


def _ask(night: Night, picks: list[Pick], tasks: list[Task]) -> dict[str, str]:
    """The ids that the model ranked, best first, each with its reason."""
    charter = night.charter
    if len({task.repo.client for task in tasks if task.repo}) > 1:
        raise NightError("The candidates belong to different clients, so no one account may see them all.")
    agent = tasks[0].agent(charter)
    model = model_for(charter, None, agent)
    goals = {task.id: one_line(task.loop.goal if task.loop else task.item, 400) for task in tasks}
    request = Request(
        prompt=prompts.render("planner", picks=picks, goals=goals, charter=charter),
        charter=charter,
        account=night.payer.account_for(agent, tasks[0], model),
        records=night.payer.new_folder(".planner"),
        budget_usd=_BUDGET_USD,
        seconds=_SECONDS,
        model=model,
        effort="low",
        schema=_SCHEMA,
    )
    night.payer.purse.require("planner", _BUDGET_USD)
    try:
        result = paid_run(night.payer, "planner", request)
    finally:
        night.payer.purse.release("planner")
    places = msgspec.convert(result.answer, _Answer).ranking if result.answer is not None else []
    if not (said := {place.id: place.why for place in places if place.id in goals}):
        raise NightError(result.detail or "It named no candidate.")
    return said
