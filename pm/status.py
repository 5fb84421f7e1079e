"""A date's status, from all its runs and jobs, so that a later run with nothing to do hides no failure."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from pm import clock
from pm.job import STARTED, Job, Reason, Trait
from pm.logbook import Logbook
from pm.records import Charge, Run
from pm.text import dollars

# The first that holds is the status; beside it, what `night run` exits with.
EXIT_CODES = {
    "running": 75,
    "bad-book": 2,
    "fence-failed": 1,
    "auth-failed": 1,
    "outage": 1,
    "no-workers": 1,
    "partial": 1,
    "failed": 1,
    "blocked": 1,
    "interrupted": 1,
    "budget-stop": 1,
    "paused": 0,
    "skipped-quota": 0,
    "skipped-power": 0,
    "ok": 0,
    "no-orders": 0,
}
KILLED = "The run was killed. `night run` goes on from there."


@dataclass(frozen=True)
class NightRecord:
    """All that the logbook has on one date."""

    date: str
    runs: list[Run]
    jobs: list[Job]  # the latest of each key
    charges: list[Charge]
    status: str
    why: str  # a gate's cause and fix, when the status is a gate's

    def cost_usd(self, key: str | None = None) -> float:
        return round(sum(c.cost_usd or 0 for c in self.charges if key in (None, c.key)), 6)

    @property
    def billed(self) -> bool:
        return any(charge.billed for charge in self.charges)

    def spend(self) -> str:
        """The night's cost in words, saying how sure and how real it is."""
        bases = {charge.basis for charge in self.charges}
        notes = {
            "API-equivalent, not billed": bool(self.charges) and not self.billed,
            "partly estimated from tokens": "estimated" in bases,
            "a run of unknown cost is counted at its whole budget": "unknown" in bases,
            "the cost of an unfinished run is not known yet": any(c.cost_usd is None for c in self.charges),
        }
        said = "; ".join(note for note, holds in notes.items() if holds)
        return dollars(self.cost_usd()) + (f" ({said})" if said else "")

    def counts(self) -> str:
        outcomes = Counter(job.outcome for job in self.jobs)
        return ", ".join(f"{n} {outcome}" for outcome, n in outcomes.items()) or "no job"

    def remarks(self) -> list[str]:
        return list(dict.fromkeys(remark for run in self.runs for remark in run.remarks))

    def summary(self) -> str:
        facts = f"{self.counts()}; {self.spend()}"
        return f"The night of {self.date} is {self.status}: {facts}. {self.why}".strip()


def read_night(logbook: Logbook, date: str, *, running: bool = False) -> NightRecord:
    """`running` says that a run is alive; without it, one that never ended was killed."""
    runs = logbook.find(Run, date=date)
    jobs = list({job.key: job for job in logbook.find(Job, date=date)}.values())
    status, why = ("running", "") if running and runs and not runs[-1].ended else status_of(runs, jobs)
    return NightRecord(date, runs, jobs, logbook.own_charges(date), status, why)


def status_of(runs: Sequence[Run], jobs: Sequence[Job]) -> tuple[str, str]:
    holds: dict[str, str] = {}
    for run in runs:
        holds = {status: why for status, why in holds.items() if status not in run.passed}
        if run.halt:
            holds[run.halt] = run.why
        elif not run.ended:
            holds["interrupted"] = KILLED
    # What will run once its cause is mended is skipped or interrupted, but must not pass for a quiet night.
    failed = any(job.outcome == "failed" or job.has(Trait.FAILS_THE_NIGHT) for job in jobs)
    blocked = any(job.outcome == "blocked" for job in jobs)
    started = any(job.outcome in STARTED for job in jobs)
    cut_short = next((job for job in jobs if job.has(Trait.CUT_SHORT)), None)
    if started and not cut_short:
        holds.pop("budget-stop", None)
    elif unpaid := next((job for job in jobs if job.reason == Reason.BUDGET), None):
        holds.setdefault("budget-stop", unpaid.detail)  # the canary took what had let it through the gate
    if cut_short and not holds:  # a later run got past its gates, and still did not take the job up
        holds["interrupted"] = cut_short.detail
    from_jobs = {
        "partial": (failed or blocked) and any(job.accepted for job in jobs),
        "failed": failed,
        "blocked": blocked,
        "ok": started or any(run.probe and "fence-failed" in run.passed for run in runs),
        "no-orders": True,
    }
    status = next(status for status in EXIT_CODES if status in holds or from_jobs.get(status))
    return status, holds.get(status, "")


def latest_date(logbook: Logbook) -> str:
    """The date of the latest run; tonight's if there has been none."""
    run = logbook.latest(Run)
    return run.date if run else clock.tonight()
