"""How commands speak: results on stdout, progress and warnings on stderr, other people's text as text."""

import contextlib
import sys
from collections.abc import Sequence

import click
import msgspec

from health.findings import Finding
from pm.text import printable

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def print_json(result: object) -> None:
    click.echo(msgspec.json.format(msgspec.json.encode(result, enc_hook=str)))


def say(text: str = "") -> None:
    click.echo(printable(text))


def show(as_json: bool, result: object, text: str) -> None:
    print_json(result) if as_json else say(text)


def show_line(as_json: bool, result: object, text: str) -> None:
    """For a command that goes on running, whose JSON is read a line at a time."""
    say(msgspec.json.encode(result).decode() if as_json else text)


def print_table(rows: Sequence[Sequence[str]], *, figures: bool = False) -> None:
    """Padded by hand, because a table that fits itself to the terminal cuts digits off."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    pad = str.rjust if figures else str.ljust
    for name, *cells in rows:
        say("  ".join([name.ljust(widths[0]), *map(pad, cells, widths[1:])]).rstrip())


def say_findings(findings: Sequence[Finding]) -> None:
    for finding in findings:
        say(f"  {finding.severity:8} {finding.rule}: {finding.message}\n{'':11}{finding.evidence}".rstrip())


def warn(text: str) -> None:
    click.echo(printable(text), err=True)


def tell_progress(text: str) -> None:
    with contextlib.suppress(OSError):  # a closed terminal must not end the work in mid-step
        warn(text)


def attended() -> bool:
    """Whether somebody is there to answer a question."""
    return sys.stdin.isatty() and sys.stdout.isatty()
