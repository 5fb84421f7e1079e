"""The learn stage: what keeps going wrong goes into the inbox. It never ends a night."""

from pathlib import Path

from health import troubles
from health.troubles.signs import read_recent
from ops.agents import AGENTS
from ops.night.context import Night
from ops.night.score import remarking_on_failure
from ops.spending.assigning import model_for
from pm.book.schema import Charter
from pm.places import day_path


def learn(night: Night) -> None:
    if night.book.unreadable or night.run.probe:
        return
    with remarking_on_failure(night, "the inbox"):
        log = Path(day_path("day.log"))
        day_log = log.read_text(encoding="utf-8", errors="replace") if log.exists() else ""
        recent = read_recent(night.logbook, night.book, night.date, _models(night.charter), day_log)
        troubles.scan(night.logbook, recent)


def _models(charter: Charter) -> tuple[str, ...]:
    """The one that jobs get, then those above it."""
    model = model_for(charter, None, charter.agent)
    ladder = charter.model_ladder or AGENTS[charter.agent].CLI.models
    return ladder[ladder.index(model) :] if model in ladder else (model, *charter.model_ladder)
