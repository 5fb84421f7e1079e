import click

from ops.cli._output import json_option, print_json, say, warn
from pm import search
from pm.logbook import Logbook
from pm.workspace import Workspace


@click.command("search")
@click.argument("words", nargs=-1, required=True)
@click.option(
    "--limit", type=click.IntRange(1, 10_000), default=10, show_default=True, help="The most to show."
)
@json_option
def command(words: tuple[str, ...], limit: int, as_json: bool) -> None:
    """Find the reports, loop notes and decisions that hold all of WORDS."""
    workspace = Workspace.find()
    logbook = Logbook(workspace, preview=True)
    search.refresh(workspace, logbook)
    hits = search.search(logbook, list(words), limit)
    if as_json:
        print_json({"results": hits})
    elif hits:
        say("\n\n".join(f"{hit.file}:{hit.line}  {hit.title}\n  {hit.excerpt}" for hit in hits))
    else:
        warn("Nothing holds all of those words.")
