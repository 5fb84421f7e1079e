"""The judge: what a fresh agent is asked about a job, and how much of its answer is believed.

Nothing here runs an agent. `judge` is handed a function that does.
"""

from collections.abc import Callable
from typing import Any

from health.assessment import Judgement
from health.judge.answer import CannotJudge, take_answer
from health.judge.diff import Diff
from health.judge.material import Material
from pm import prompts

_MOST_PORTIONS = 8


def judge(material: Material, ask: Callable[[str], Any]) -> Judgement:
    """`ask` takes a prompt and returns an answer to `SCHEMA`, or raises CannotJudge.

    A long diff is shown a portion at a time, each with what was found in those before it.
    """
    diff, judgement = Diff(material.patch), Judgement(extent="whole")
    portions = diff.portions()
    for seen, portion in enumerate(portions):
        last = seen + 1 == len(portions)
        try:
            if seen == _MOST_PORTIONS:
                raise CannotJudge("The diff is too long.")
            prompt = prompts.render(
                "judge",
                work=material,
                files=diff.paths,
                portion=portion,
                number=seen + 1,
                portions=len(portions),
                so_far=judgement.points,
            )
            take_answer(judgement, ask(prompt), diff, seen_all=last)
        except CannotJudge as why:
            judgement.extent = "partly" if seen else "not judged"
            judgement.why = f"It read {seen} of the diff's {len(portions)} parts. {why}" if seen else str(why)
            return judgement
    # An answer that says nothing about the order does not approve it.
    if not (judgement.parts if material.order else judgement.points):
        judgement.extent = "partly" if judgement.points else "not judged"
        judgement.why = "The judge said nothing about what was asked that could be verified."
    return judgement
