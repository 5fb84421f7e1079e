"""A night's look at the watched sources. It comes before the agenda, so that no change means no model."""

from ops.night.context import Night
from ops.night.score import remarking_on_failure
from ops.watch import pages
from pm import watching
from pm.loops.due import LoopRecords, resting


def look_at_sources(night: Night) -> None:
    loops = [
        loop for loop in night.book.loops if loop.works_on == "sources" and loop.order.lane in night.run.lanes
    ]
    if not loops or night.run.probe:
        return
    records = LoopRecords(night.workspace, night.logbook, night.charter, night.answers())
    if any(not resting(night.book, records.standing(loop, night.date)) for loop in loops):
        with remarking_on_failure(night, "the watched pages"):
            for line in watching.unknown(
                pages.look(night.workspace, night.logbook, night.charter, night.date)
            ):
                night.remark(line)
