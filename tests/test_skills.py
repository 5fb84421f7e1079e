"""Skills and roles name only commands and flags that exist."""

import re
import shlex
from pathlib import Path

import click
import pytest
from markdown_it import MarkdownIt

from graph import plan
from graph.cli import graph
from ops.cli import night

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("skills/*/SKILL.md"), *ROOT.glob("agents/*.md"), ROOT / "docs/skills.md"])


def code_in(page):
    for block in MarkdownIt().enable("table").parse(page.read_text()):
        if block.type == "fence":
            yield from block.content.replace("\\\n", " ").splitlines()
        yield from (span.content for span in block.children or () if span.type == "code_inline")


def parse(line):
    """Raises click.UsageError as the real command line would, but runs nothing."""
    program, *words = shlex.split(line)
    command = {"night": night, "graph": graph}[program]
    while isinstance(command, click.Group) and words and not words[0].startswith("-"):
        _, command, words = command.resolve_command(click.Context(command), words)
    if words:  # a bare name only mentions the command
        context = click.Context(command)
        _, extra, _ = command.make_parser(context).parse_args(words)
        if extra:
            raise click.UsageError(f"`{line}` has too many arguments")


def test_every_command_and_flag_exists():
    named = [line for page in PAGES for line in code_in(page) if re.match(r"(night|graph) ", line)]
    assert len(named) > 30
    for line in named:
        parse(line)


@pytest.mark.parametrize("line", ["night dance", "night run --fast", "night loop fly", "graph plan A B"])
def test_one_that_does_not_is_noticed(line):
    with pytest.raises(click.UsageError):
        parse(line)


def test_the_example_plan_is_one_that_a_night_can_work():
    blocks = MarkdownIt().parse((ROOT / "skills/spec/SKILL.md").read_text())
    [example] = (block.content for block in blocks if block.info == "markdown")
    assert [item.needs for item in plan.jobs(plan.parse(example))] == [[], ["1"], ["1"]]
