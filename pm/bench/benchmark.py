"""One repository's benchmark: its tasks, its runs so far, and which run comes next."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from pm.bench.setups import Setup
from pm.book.schema import AgentName
from pm.logbook import Logbook
from pm.records import Charge

RUNS_NEEDED = 3  # of each setup on each task, before any is recommended
_MOST_THROWN_OUT = 3  # runs of one task; after that, its answer is plainly within reach

Grade = Literal["passed", "failed", "thrown-out", "ungraded"]


class Expected(Struct, frozen=True, omit_defaults=True):
    """What the check shows with the real answer. All is empty if it gives only an exit code."""

    mended: tuple[str, ...] = ()  # tests that fail before it
    still_red: tuple[str, ...] = ()  # tests that fail with it too, and so do not count
    ran: int = 0  # at least so many tests run


class BenchTask(Struct, frozen=True):
    commit: str  # the answer
    parent: str  # where an agent starts
    title: str
    asked: str  # the commit's message, or the order of the job that made it
    job: str = ""  # that job's key
    expected: Expected = Expected()


class BenchRun(Struct, kw_only=True, omit_defaults=True):
    task: str  # its commit
    setup: Setup
    grade: Grade
    why: str = ""  # it failed, or was thrown out
    ran_out: bool = False  # of money or time
    cost_usd: float | None
    seconds: float
    records: str  # its folder, relative to the workspace
    work: str = ""  # the commit of what it left, which is kept in that folder


class Benchmark(Struct, kw_only=True):
    id: str
    repo: str
    agent: AgentName
    check: str
    budget_usd: float  # of one run
    setups: list[Setup]
    tasks_wanted: int
    runs_wanted: int  # of each setup on each task
    tasks: list[BenchTask] = []
    unfit: dict[str, str] = {}  # the commits that made no task, each with why
    runs: list[BenchRun] = []
    dates: list[str] = []  # on which it spent

    @property
    def folder(self) -> str:
        """Of its runs, among a date's attempts."""
        return f".bench-{self.id}"

    @property
    def fair_tasks(self) -> list[BenchTask]:
        thrown = [run.task for run in self.runs if run.grade == "thrown-out"]
        return [task for task in self.tasks if thrown.count(task.commit) < _MOST_THROWN_OUT]

    def counted(self, task: BenchTask, setup: Setup) -> list[BenchRun]:
        own = (run for run in self.runs if run.task == task.commit and run.setup == setup)
        return [run for run in own if run.grade in ("passed", "failed")]

    def missing(self) -> Iterator[tuple[BenchTask, Setup]]:
        """Task by task, so that each is set up once; and in rounds, so that a stop favours no setup."""
        for task in self.fair_tasks:
            for done in range(self.runs_wanted):
                yield from ((task, setup) for setup in self.setups if len(self.counted(task, setup)) <= done)

    @property
    def tasks_to_find(self) -> int:
        return max(0, self.tasks_wanted - len(self.tasks))

    @property
    def runs_left(self) -> int:
        return len(list(self.missing())) + self.tasks_to_find * len(self.setups) * self.runs_wanted

    def charges(self, logbook: Logbook) -> list[Charge]:
        """With those of runs that were stopped or thrown out."""
        return [each for each in logbook.find(Charge, date=tuple(self.dates)) if self.folder in each.records]

    def save(self, logbook: Logbook) -> None:
        logbook.remember(f"bench:{self.repo}", self)


def stored_benchmark(logbook: Logbook, repo: str) -> Benchmark | None:
    return logbook.recall(f"bench:{repo}", Benchmark)
