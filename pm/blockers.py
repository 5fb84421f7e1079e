"""Why no job at all can start. The gate, the forecast, the poller, the doctor and the desk all ask here."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from graph import analysis
from pm import money
from pm.agenda import Agenda
from pm.book.schema import Book
from pm.job import Reason
from pm.logbook import Logbook
from pm.quota.holds import HALTS
from pm.quota.roster import NoAccount
from pm.records import Halt
from pm.status import EXIT_CODES


@dataclass(frozen=True)
class Blocker:
    rule: str
    halt: Halt  # what it makes of a night
    cause: str
    fix: str = ""
    command: str = ""  # follows `fix`

    def __str__(self) -> str:
        return f"{self.cause} {self.fix}{f' `{self.command}`.' if self.command else ''}".strip()


def blockers(
    book: Book,
    logbook: Logbook,
    *,
    stopped: bool,
    elsewhere: str | None = None,
    agenda: Agenda | None = None,
    under_way: bool = False,
) -> Iterator[Blocker]:
    """Gravest first. Quota and money are weighed only against an `agenda`.

    What is `under_way`, or spends nothing, is not paused by earlier overspending.
    """
    charter, errors = book.charter, [problem for problem in book.problems if problem.severity == "error"]
    if book.unreadable:
        fix = f"Edit {errors[0].file}:{errors[0].line}, then confirm with"
        yield Blocker("bad-book", "bad-book", "\n".join(map(str, errors)), fix, "night tonight")
    elif not under_way and (overspent := money.overspending(logbook, charter)):
        fix = "Look at them, then raise `cost_cap_per_night_usd` or run"
        yield Blocker("overspent", "paused", overspent, fix, "night resume")
    if stopped:
        yield Blocker("stopped", "paused", "STOP is set.", "Lift it with", "night resume")
    if charter.paused:
        yield Blocker("paused", "paused", "The charter is paused.", "Set `paused: no` in pm/CHARTER.md.")
    if elsewhere:
        yield Blocker("elsewhere", "paused", f"Not here: {elsewhere}.")
    if agenda and agenda.tasks:
        ready = analysis.ready(agenda.tasks)
        wanted = (agenda.wanted_usd(task, charter, logbook) for task in agenda.tasks if task.id in ready)
        yield from no_money(money.tightest(logbook, charter, agenda.date), wanted)
    elif agenda:
        yield from no_account(agenda, [])


def no_money(cap: money.Cap, wanted_usd: Iterable[float] = (0,)) -> Iterator[Blocker]:
    """What wants nothing needs the canary: a test of the login, or a job that only awaits its check."""
    budgets = (usd or money.CANARY_USD for usd in wanted_usd)
    if not any(money.grant(usd, cap.room_usd, others_running=False) for usd in budgets):
        cause = f"{cap}, which leaves less than half of any job's budget."
        yield Blocker("budget-stop", "budget-stop", cause, f"Wait, or raise `{cap.dial}`.")


def no_account(agenda: Agenda, refusals: Iterable[NoAccount]) -> Iterator[Blocker]:
    """For an agenda of which no job can be paid for. `refusals` are those of its tasks."""
    causes = [(HALTS[none.reason], str(none)) for none in refusals]
    causes += [
        ("skipped-quota", skip.detail) for skip in agenda.skipped if skip.reason == Reason.SKIPPED_QUOTA
    ]
    if causes:
        halt, cause = gravest(causes)
        yield Blocker(halt, halt, cause)


def gravest(causes: Iterable[tuple[Halt, str]]) -> tuple[Halt, str]:
    return min(causes, key=lambda cause: list(EXIT_CODES).index(cause[0]))
