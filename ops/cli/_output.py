"""How commands speak: results on stdout, progress and warnings on stderr, other people's text as text."""

import sys

import click
import msgspec

from pm.text import printable

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def print_json(result: object) -> None:
    click.echo(msgspec.json.format(msgspec.json.encode(result, enc_hook=str)))


def say(text: str = "") -> None:
    click.echo(printable(text))


def warn(text: str) -> None:
    click.echo(printable(text), err=True)


def attended() -> bool:
    """Whether somebody is there to answer a question."""
    return sys.stdin.isatty() and sys.stdout.isatty()
