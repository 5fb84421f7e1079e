"""The desk's rule on decisions: a question needs the person at once, and is a warning once it is old."""

from collections.abc import Iterator

from health.desk.concerns import Concern, Remedy
from health.desk.facts import Facts
from pm.decisions import Decision
from pm.waiting import Wait

OLD_DECISION = "old-decision"
_OLD_NIGHTS = 3


def answer(decision: Decision) -> Remedy:
    if decision.patch:
        return Remedy("See the change that it proposes", f"night decide {decision.id} --apply")
    return Remedy("Answer it", f'night decide {decision.id} "answer"')


def on_decisions(facts: Facts) -> Iterator[Concern]:
    blocking = {
        facts.waits.question(case.job) for case in facts.cases if case.wait == Wait.RETRY
    }  # the blocked job asks these itself
    for decision in facts.decisions:
        job, remedy, blocks = decision.job or None, answer(decision), decision in blocking
        subject, asks = ("", ".") if blocks else (decision.id, f": {decision.question}")
        if (age := _age(facts, decision)) >= _OLD_NIGHTS:
            message = f"{decision.id} has waited for {age} nights{asks}"
            yield Concern(OLD_DECISION, "warn", message, "", job, remedy, subject)
        elif not blocks:
            yield Concern("decision", "info", f"{decision.id} asks{asks}", "", job, remedy, subject)


def _age(facts: Facts, decision: Decision) -> int:
    try:
        return facts.age(decision.date)
    except ValueError:  # the person wrote it, with no date
        return 0
