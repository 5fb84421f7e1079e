"""A night's ranking, fixed once for its date: in the logbook, and as pm/nights/plan-<date>.md."""

from typing import Literal

from msgspec import Struct

from pm.files import write_whole
from pm.logbook import Logbook
from pm.planner.rules import Pick
from pm.status import read_night
from pm.text import dollars, markdown_line
from pm.workspace import Workspace


class Ranking(Struct, kw_only=True):
    date: str
    by: Literal["rules", "model"] = "rules"
    remark: str = ""  # why the rules stand, where the model was to rank
    picks: list[Pick]  # best first


def recorded(logbook: Logbook, date: str) -> Ranking | None:
    return logbook.recall(f"ranking:{date}", Ranking)


def record(workspace: Workspace, logbook: Logbook, ranking: Ranking) -> None:
    logbook.remember(f"ranking:{ranking.date}", ranking)
    logbook.remember("ranked", ranking.date)
    write_whole(workspace.nights / f"plan-{ranking.date}.md", _page(ranking))


def record_outcomes(workspace: Workspace, logbook: Logbook, date: str) -> None:
    """For `date`, and first for the last ranking if its night died before it was scored."""
    for day in dict.fromkeys([logbook.recall("ranked", str) or date, date]):
        if ranking := recorded(logbook, day):
            night = read_night(logbook, day)
            jobs = {job.key: job for job in night.jobs}
            for pick in ranking.picks:
                if (job := jobs.get(pick.id)) and (pick.chosen or job.outcome != "skipped"):
                    pick.outcome = job.state
                    pick.cost_usd = night.cost_usd(pick.id)
            record(workspace, logbook, ranking)
            logbook.remember("ranked", None)


def _page(ranking: Ranking) -> str:
    lines = [
        f"# The planner's picks for {ranking.date}",
        "",
        f"Ranked by the {ranking.by}, after your own orders. {markdown_line(ranking.remark)}".strip(),
    ]
    for pick in ranking.picks:
        facts = {
            "Picked": "yes" if pick.chosen else "no",
            "Why": pick.why,
            "Score": f"{pick.score:g}",
            "The model says": pick.model_says,
            "Related": "; ".join(pick.related),
            "Outcome": pick.outcome and f"{pick.outcome}, for {dollars(pick.cost_usd)}",
        }
        lines += ["", f"## {markdown_line(f'{pick.id} {pick.title}')}", ""]
        lines += [f"- {label}: {markdown_line(text)}" for label, text in facts.items() if text]
    return "\n".join(lines) + "\n"
