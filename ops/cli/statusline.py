"""`night statusline`. With no flag, `ops/__main__.py` answers it before click is loaded."""

import sys

import click

from ops.cli._output import json_option, print_json
from ops.day import statusline


@click.command()
@json_option
def command(as_json: bool) -> None:
    """Print a status line for Claude Code, from the JSON that it sends."""
    if not as_json:
        statusline.main()
        return
    found = statusline.facts(b"" if sys.stdin.isatty() else sys.stdin.buffer.read())
    print_json(found | {"line": statusline.line(found, statusline.columns())})
