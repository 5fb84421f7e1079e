import click

from ops import knowledge
from ops.cli._output import json_option, print_json, say, warn
from pm.book.charter import read_charter
from pm.text import one_line
from pm.workspace import Workspace


@click.command("search")
@click.argument("words", nargs=-1, required=True)
@click.option(
    "--limit", type=click.IntRange(1, 10_000), default=10, show_default=True, help="The most to show."
)
@json_option
def command(words: tuple[str, ...], limit: int, as_json: bool) -> None:
    """Find the reports, loop notes and decisions that hold all of WORDS.

    With `qmd: on` in the charter, your QMD index is asked too.
    """
    workspace = Workspace.find()
    hits, failure = knowledge.find(workspace, read_charter(workspace)[0], list(words), limit)
    if failure:
        warn(f"Only the workspace's records were searched. {failure}")
    if as_json:
        print_json({"results": hits, "qmd_failure": failure or None})
    elif hits:
        found = (f"{one_line(hit.file, 1000)}:{hit.line}  {hit.title}\n  {hit.excerpt}" for hit in hits)
        say("\n\n".join(found))
    else:
        warn("Nothing holds all of those words.")
