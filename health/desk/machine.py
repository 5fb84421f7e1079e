"""The desk's rules on everything but jobs: gates, holds, caps, alarms and what runs remarked."""

import re
from collections.abc import Iterator
from datetime import datetime

from health.desk.concerns import Concern, Remedy
from health.desk.facts import Facts
from health.findings import Severity
from pm import clock
from pm.records import Run
from pm.status import NightRecord, status_of

_NEARLY_SPENT = 0.8
_GO_ON = Remedy("Go on from there", "night run")
_CAPS = Remedy("Raise the cap in pm/CHARTER.md, or see where it went", "night cost")
_DOCTOR = Remedy("Find the cause", "night doctor")
_HALTS: dict[str, tuple[Severity, str, Remedy | None]] = {
    "fence-failed": ("critical", "The fence could not be proved.", _DOCTOR),
    "auth-failed": ("critical", "The agent could not log in.", _DOCTOR),
    "failed": ("critical", "The night broke down.", Remedy("Once that is mended", "night run")),
    "outage": ("warn", "The model could not be reached.", _GO_ON),
    "interrupted": ("warn", "The night was cut short.", _GO_ON),
    "budget-stop": ("warn", "The caps let nothing start.", _CAPS),
    "bad-book": ("warn", "The charter could not be read, so nothing ran. It can be now.", _GO_ON),
    "skipped-quota": ("info", "Work was put off to spare the plan.", None),
    "skipped-power": ("info", "Work was put off to spare the battery.", None),
}
# The night's alerts and the poller's on the charter repeat what other rules here find at the source.
_SAID_ALREADY = ("night-", "poller-charter")


def on_machine(facts: Facts) -> Iterator[Concern]:
    for rule in (_charter, _halt, _holds, _alarms, _slept, _caps, _unknown_cost):
        yield from rule(facts)


def halt_of(night: NightRecord) -> tuple[str, str]:
    """The gate that still stands in this night's way, and why; its jobs' failures may hide it."""
    if night.status == "running":
        return night.status, ""
    return status_of(night.runs, [job for job in night.jobs if job.accepted or job.outcome == "interrupted"])


def is_moot(facts: Facts) -> bool:
    """The person has dealt with all that the night's halt put off, so no run will come to get past it."""
    put_off = any(c.job.outcome in ("skipped", "interrupted") or c.vouched_for for c in facts.latest)
    return (put_off or facts.night.status == "bad-book") and not facts.has_orders_left


def _charter(facts: Facts) -> Iterator[Concern]:
    if facts.book.unreadable:
        first = next(problem for problem in facts.book.problems if problem.severity == "error")
        remedy = Remedy(f"Edit {first.file}:{first.line}, then confirm with", "night tonight")
        message = "No night can run: the charter has an error."
        yield Concern("bad-book", "critical", message, first.message, remedy=remedy)


def _halt(facts: Facts) -> Iterator[Concern]:
    status, why = halt_of(facts.night)
    if status not in _HALTS or (status == "bad-book" and facts.book.unreadable):
        return
    severity, message, remedy = _HALTS[status]
    cause, _, login = why.rpartition("Log in with: ")  # the runner's own words come last
    if status == "auth-failed" and cause:
        why, remedy = cause.strip(), Remedy("Log in", login)
    if remedy and is_moot(facts):
        severity, message, remedy = "info", f"{message} No order waits for that now.", None
    yield Concern(status, severity, message, why, remedy=remedy, subject="caps" if remedy is _CAPS else "")


def _holds(facts: Facts) -> Iterator[Concern]:
    resume = Remedy("Let nights run again", "night resume")
    if facts.overspent:
        message = "Nights are paused after overspending."
        yield Concern("overspent", "critical", message, facts.overspent, remedy=resume, subject="resume")
    if facts.stopped:
        yield Concern("stopped", "warn", "STOP is set, so nothing starts.", remedy=resume, subject="resume")
    if facts.book.charter.paused:
        yield Concern("paused", "info", "The charter is paused, so nothing starts.")


def _alarms(facts: Facts) -> Iterator[Concern]:
    for cause, text in facts.alerts.items():
        if not cause.startswith(_SAID_ALREADY):
            named = re.findall(r"['`](night [a-z ]+)['`]", text)  # an alert ends on its fix
            remedy = Remedy("Run", named[-1]) if named else _DOCTOR
            title, _, rest = text.partition(". ")
            yield Concern(cause, "critical", f"{title.rstrip('.')}.", rest, remedy=remedy)


def _slept(facts: Facts) -> Iterator[Concern]:
    date, night = facts.slept_through, facts.night
    if not date or (night.runs and date < night.date):
        return
    message = f"The machine slept through the night of {date}"
    if date == night.date and any(_made_up_for_it(facts, run) for run in night.runs):
        yield Concern("slept-through", "info", f"{message}; its work ran later.")
    elif not facts.has_orders_left:
        yield Concern("slept-through", "info", f"{message}. No order waits now.")
    else:
        remedy = Remedy("Leave it open and on mains tonight, or work the orders now", "night run")
        yield Concern("slept-through", "warn", f"{message}, so nothing ran.", remedy=remedy)


def _made_up_for_it(facts: Facts, run: Run) -> bool:
    """Not a run of the afternoon before, which has the same date, nor one of the day lane."""
    hours, noon = facts.book.charter.hours, datetime.fromisoformat(f"{run.date}T12:00").astimezone()
    too_early = hours and datetime.fromisoformat(run.started).astimezone() < clock.hours_start(hours, noon)
    return "night" in run.lanes and not too_early


def _caps(facts: Facts) -> Iterator[Concern]:
    nightly = facts.caps[0]
    for cap in facts.caps:
        if cap.limit_usd and cap.spent_usd > _NEARLY_SPENT * cap.limit_usd and not facts.book.unreadable:
            message = f"{cap} ({cap.spent_usd / cap.limit_usd:.0%})."
            if cap is nightly:  # it is there to be used, and it is whole again tonight
                yield Concern("cap-nearly-spent", "info", message)
            else:
                yield Concern(
                    "cap-nearly-spent",
                    "warn",
                    message,
                    f"The dial is `{cap.dial}`.",
                    remedy=_CAPS,
                    subject="caps",
                )


def _unknown_cost(facts: Facts) -> Iterator[Concern]:
    charges = facts.night.charges
    for name in dict.fromkeys(c.key or f"the {c.kind}" for c in charges if c.basis == "unknown"):
        yield Concern(
            "unknown-cost", "info", f"The cost of {name} is unknown, so its whole budget is counted."
        )


def on_remarks(facts: Facts, said: list[Concern]) -> Iterator[Concern]:
    """What the night's runs remarked, unless a concern says it already."""
    skips = [case.job.detail for case in facts.cases if case.job.outcome == "skipped" and case.job.detail]
    culprits = tuple(f"{c.job.broken_by} broke the check of " for c in facts.cases if c.job.broken_by)
    for remark in dict.fromkeys(remark for run in facts.night.runs for remark in run.remarks):
        repeats = any(detail in remark for detail in skips) or any(remark in each.message for each in said)
        if not repeats and not remark.startswith(culprits):
            yield Concern("remark", "info", remark)
