"""`night --help`."""

import re

import click
import pytest
from click.testing import CliRunner

from ops.cli import night


@pytest.mark.parametrize("width", [50, 80])
def test_commands_are_grouped_by_time_of_day_with_whole_summaries(width):
    page = CliRunner().invoke(night, ["--help"], terminal_width=width).output
    sections = dict(re.findall(r"^(\S.*):\n((?:  .*\n)+)", page, re.MULTILINE))
    assert list(sections) == [
        "Options",
        "Once",
        "By day",
        "At dusk",
        "At night",
        "In the morning",
        "Any time",
    ]
    assert "\n  merge " in sections["In the morning"] and "\n  tonight " in sections["At dusk"]

    context = click.Context(night)
    commands = {name: night.get_command(context, name) for name in night.list_commands(context)}
    shown = {name: command for name, command in commands.items() if not command.hidden}
    assert sorted(re.findall(r"^  ([a-z]+)  ", page, re.MULTILINE)) == sorted(shown)
    for name, command in shown.items():
        first_sentence = re.split(r"(?<=\.)\s", command.help)[0]
        assert "".join(f"{name}{first_sentence}".split()) in "".join(page.split())
