"""The commands that markdown pages print, for the tests of the manual and of the skills."""

import re
import shlex

import click
from markdown_it import MarkdownIt

from graph.cli import graph
from ops.cli import night


def blocks_in(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def fenced_in(page, language):
    return [block.content for block in blocks_in(page) if block.type == "fence" and block.info == language]


def lines_of(code):
    return [line.strip() for line in code.replace("\\\n", " ").splitlines()]


def commands_in(page):
    """In its code blocks and in its sentences."""
    for block in blocks_in(page):
        spans = [span.content for span in block.children or () if span.type == "code_inline"]
        lines = lines_of(block.content) if block.type == "fence" else spans
        yield from (line for line in lines if re.match(r"(night|graph) ", line))


def parse(line):
    """Raises click.UsageError as the real command line would, but runs nothing."""
    program, *words = shlex.split(line, comments=True)
    command = {"night": night, "graph": graph}[program]
    while isinstance(command, click.Group) and words and not words[0].startswith("-"):
        _, command, words = command.resolve_command(click.Context(command), words)
    if words:  # a bare name only mentions the command
        context = click.Context(command, **command.context_settings)
        _, extra, _ = command.make_parser(context).parse_args(words)
        if extra and "--" not in line.split():
            raise click.UsageError(f"`{line}` has too many arguments")
