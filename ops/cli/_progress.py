"""A running night on stderr: its log as it grows, and on a terminal a live line for each job."""

import contextlib
import sys
from collections.abc import Callable, Iterator

from ops.cli._night import COLOURS, event_line
from ops.cli._output import tell_progress
from pm.job import Job
from pm.logbook import Logbook
from pm.records import Run
from pm.text import one_line

_MOST_ROWS = 12


@contextlib.contextmanager
def progress() -> Iterator[Callable[[Logbook, Run], None]]:
    seen = 0

    def news(logbook: Logbook, run: Run) -> list[str]:
        nonlocal seen
        events = logbook.events_after(run.date, seen)
        seen = events[-1].id if events else seen
        return [event_line(event) for event in events if event.at >= run.started]

    def plain(logbook: Logbook, run: Run) -> None:
        for line in news(logbook, run):
            tell_progress(line)

    if not sys.stderr.isatty():
        yield plain
        return

    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.table import Table
    from rich.text import Text

    spinner = Spinner("dots")
    with Live(console=Console(stderr=True, highlight=False), transient=True, auto_refresh=False) as live:

        def lively(logbook: Logbook, run: Run) -> None:
            table = Table.grid(padding=(0, 2))
            unended = logbook.find(Job, date=run.date, outcome=("running", "queued"))
            for job in sorted(unended, key=lambda job: job.outcome != "running")[:_MOST_ROWS]:
                doing = Text(one_line(job.activity or job.outcome), "dim", no_wrap=True, overflow="ellipsis")
                table.add_row(spinner if job.outcome == "running" else "", Text(job.key, "bold"), doing)
            with contextlib.suppress(OSError):
                for line in map(Text, news(logbook, run)):
                    for outcome, colour in COLOURS.items():
                        line.highlight_regex(rf"^\S+ \S+: {outcome}\b", colour)
                    live.console.print(line)
                live.update(table, refresh=True)

        yield lively
