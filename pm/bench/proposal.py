"""A benchmark's pick as an item of the inbox. It never moves the judge."""

from pm.bench.setups import Setup
from pm.bench.verdict import Verdict
from pm.book.schema import Charter
from pm.inbox import items
from pm.inbox.items import Cause, Edit, Item
from pm.logbook import Logbook
from pm.text import code


def propose(
    logbook: Logbook, charter: Charter, repo: str, current: Setup, verdict: Verdict, date: str
) -> Item | None:
    """With no pick, an earlier one is withdrawn."""
    cause = Cause("bench", repo)
    if not (pick := verdict.pick):
        if (old := items.of_cause(logbook, cause)) and old.state == "open":
            items.save(logbook, old.closed_on(date, f"The benchmark no longer shows it. {verdict.why}"))
        return None
    dials = {"model": (current.model, pick.model), "effort": (current.effort, pick.effort)}
    edits = tuple(Edit(dial, new) for dial, (old, new) in dials.items() if new != old)
    remedy = f"Set {' and '.join(code(f'{edit.dial}: {edit.value}') for edit in edits)} in the charter."
    if len(charter.repos) > 1:
        remedy += f" That holds for every repository, and only {repo} was measured."
    judge_follows = not charter.judge_model and charter.judge_agent in (None, charter.agent)
    if judge_follows and pick.model != current.model:
        if current.model:
            edits += (Edit("judge_model", current.model),)
            remedy += f" Add {code(f'judge_model: {current.model}')}, so that the judge stays as it is."
        else:  # the CLI chooses, and we cannot name its choice
            edits = ()
            remedy += (
                " The judge would follow, so first set `judge_model`. `night bench` then offers the patch."
            )
    item = Item(
        title=f"{pick} is enough for {repo}, and costs less than {current}",
        severity="info",
        evidence=f"{verdict.why} `night bench --show` has the table.",
        cause=cause,
        remedy=remedy,
        edits=edits,
    )
    return items.add(logbook, item, date)
