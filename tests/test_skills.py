"""Skills and roles name only commands and flags that exist."""

from pathlib import Path

import click
import pytest

from graph import plan
from tests.manual import commands_in, fenced_in, parse

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("skills/*/SKILL.md"), *ROOT.glob("agents/*.md")])


def test_every_command_and_flag_exists():
    named = [line for page in PAGES for line in commands_in(page)]
    assert len(named) > 30
    for line in named:
        parse(line)


@pytest.mark.parametrize("line", ["night dance", "night run --fast", "night loop fly", "graph plan A B"])
def test_one_that_does_not_is_noticed(line):
    with pytest.raises(click.UsageError):
        parse(line)


def test_the_example_plan_is_one_that_a_night_can_work():
    [example] = fenced_in(ROOT / "skills/spec/SKILL.md", "markdown")
    assert [item.needs for item in plan.jobs(plan.parse(example))] == [[], ["1"], ["1"]]
