import click

from ops import desk
from ops.cli._output import json_option, show
from ops.recovery.current import locked
from ops.watch import watch_now
from pm.book.repos import repo_named
from pm.watching import Source
from pm.workspace import Workspace


@click.command("watch")
@click.option(
    "--repo", default="", help="Ask about it and its client's other repositories. Default: the first."
)
@click.option("--budget", type=click.FloatRange(0.01, 100), default=0.5, show_default=True, help="Dollars.")
@json_option
def command(repo: str, budget: float, as_json: bool) -> None:
    """Look for news in the charter's `watch`. If nothing has changed, no model runs."""
    workspace = Workspace.find()
    with locked(workspace, holder="A watch") as current:
        first = next((each.name for each in current.charter.repos), "")
        reading = watch_now(current, repo_named(current.charter, repo or first), budget)
    desk.keep_current(workspace, has_news=bool(reading.news))
    changed = {change.source: change.not_shown for change in reading.changes}

    def state(source: Source) -> str:
        return "unknown" if source.trouble else "changed" if source in changed else "same"

    rows = [
        {
            "name": s.name,
            "state": state(s),
            "why": s.trouble,
            "not_shown": changed.get(s, 0),
            "hash": s.hash or None,
            "saved": s.saved or None,
        }
        for s in reading.look.sources
    ]
    same = [f"Same since {each.saved}: {each.name}" for each in reading.look.sources if state(each) == "same"]
    show(as_json, {"sources": rows, "items": reading.news}, "\n".join([reading.digest, *same]))
