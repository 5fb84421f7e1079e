"""The desk's rules on everything but jobs: gates, holds, caps, alarms and what runs remarked."""

from collections.abc import Iterator
from datetime import datetime

from health.desk.concerns import Concern, Remedy
from health.desk.facts import Facts
from health.skips import for_a_fault
from pm import clock
from pm.job import Reason, Trait
from pm.records import Run
from pm.severity import Severity
from pm.status import EXIT_CODES, NightRecord, status_of
from pm.text import one_line, plural
from pm.waiting import Wait

_NEARLY_SPENT = 0.8
_GO_ON = Remedy("Go on from there", "night run")
_CAPS = Remedy("Raise the cap in pm/CHARTER.md, or see where it went", "night cost")
_DOCTOR = Remedy("Find the cause", "night doctor")
_HALTS: dict[str, tuple[Severity, str, Remedy | None]] = {
    "fence-failed": ("critical", "The fence could not be proved.", _DOCTOR),
    "auth-failed": ("critical", "The agent could not log in.", _DOCTOR),
    "failed": ("critical", "The night broke down.", Remedy("Once that is mended", "night run")),
    "outage": ("warn", "The model could not be reached.", _GO_ON),
    "no-workers": ("critical", "There was no worker for some of the jobs.", _DOCTOR),
    "interrupted": ("warn", "The night was cut short.", _GO_ON),
    "budget-stop": ("warn", "The caps let nothing start.", _CAPS),
    "bad-book": ("warn", "The charter could not be read, so nothing ran. It can be now.", _GO_ON),
    "skipped-quota": ("info", "Work was put off to spare the plan.", None),
    "skipped-power": ("info", "Work was put off to spare the battery.", None),
}
_BLOCKERS: dict[str, tuple[Severity, str]] = {
    "bad-book": ("critical", "No night can run: the charter has an error."),
    "overspent": ("critical", "Nights are paused after overspending."),
    "stopped": ("warn", "STOP is set, so nothing starts."),
    "paused": ("info", "The charter is paused, so nothing starts."),
}
_ALARMS = {
    "watchdog-stalled": "night run",
    "watchdog-failing": "night schedule on",
    "watchdog-silent": "night schedule on",
}
# The night's alerts and the poller's on the charter repeat what other rules here find at the source.
_SAID_ALREADY = ("night-", "poller-charter")


def on_machine(facts: Facts) -> Iterator[Concern]:
    for rule in (_blockers, _halt, _alarms, _slept, _caps, _unknown_cost, _inbox):
        yield from rule(facts)


def halt_of(night: NightRecord) -> tuple[str, str]:
    """The gate that still stands in this night's way, and why; its jobs' failures may hide it."""
    if night.status == "running":
        return night.status, ""
    return status_of(night.runs, [job for job in night.jobs if job.accepted or job.outcome == "interrupted"])


def halt_holds_nothing_up(facts: Facts) -> bool:
    """The person has dealt with all that the night's halt put off, so no run will come to get past it."""
    put_off = any(
        c.job.outcome in ("skipped", "interrupted") or c.job.reason == Reason.BY_HAND for c in facts.latest
    )
    return (put_off or facts.night.status == "bad-book") and not facts.has_orders_left


def _halt(facts: Facts) -> Iterator[Concern]:
    status, why = halt_of(facts.night)
    if status not in _HALTS or (status == "bad-book" and facts.book.unreadable):
        return
    severity, message, remedy = _HALTS[status]
    if status == "auth-failed" and facts.logins:
        why = " ".join(f"{each.account}: {each.why}" for each in facts.logins)
        remedy = Remedy("Log in", facts.logins[-1].login)
    if remedy and halt_holds_nothing_up(facts):
        severity, message, remedy = "info", f"{message} No order waits for that now.", None
    yield Concern(status, severity, message, why, remedy=remedy, subject="caps" if remedy is _CAPS else "")


def _blockers(facts: Facts) -> Iterator[Concern]:
    for each in (each for each in facts.blockers if each.rule in _BLOCKERS):
        severity, message = _BLOCKERS[each.rule]
        remedy = Remedy(each.fix, each.command) if each.command else None
        evidence = each.cause if severity == "critical" else ""
        yield Concern(each.rule, severity, message, evidence, remedy=remedy, subject=each.command)


def ended_alerts(facts: Facts) -> set[str]:
    """The night's own alerts whose cause is gone. A later run clears them too, but none may come."""
    rules = () if facts.book.unreadable else ("bad-book", "overspent")
    causes = {f"night-{rule}" for rule in rules if not facts.blocker(rule)}
    halt, _ = halt_of(facts.night)
    if halt != "running" and (not EXIT_CODES[halt] or halt_holds_nothing_up(facts)):
        causes.add(f"night-{halt}")
        unmended = (c.job for c in facts.latest if c.wait == Wait.MENDING)
        to_retry = any(c.wait == Wait.RETRY for c in facts.latest)
        if not to_retry and not any(job.has(Trait.FAILS_THE_NIGHT) for job in unmended):
            causes |= {"night-partial", "night-failed", "night-blocked"}
    faults = (case for case in facts.latest if case.wait == Wait.MENDING and for_a_fault(case.job))
    if halt != "running" and not any(faults):
        causes.add("night-skipped")
    return causes & facts.alerts.keys()


def _alarms(facts: Facts) -> Iterator[Concern]:
    for cause, text in facts.alerts.items():
        if not cause.startswith(_SAID_ALREADY):
            remedy = Remedy("Run", _ALARMS[cause]) if cause in _ALARMS else _DOCTOR
            title, _, rest = text.partition(". ")
            severity: Severity = "warn" if cause.startswith("issues-") else "critical"  # the book still runs
            yield Concern(cause, severity, f"{title.rstrip('.')}.", rest, remedy=remedy)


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
            if cap is nightly:  # it is there to be used, and it starts from zero tonight
                yield Concern("cap-nearly-spent", "info", message)
            else:
                dial = f"The dial is `{cap.dial}`."
                yield Concern("cap-nearly-spent", "warn", message, dial, remedy=_CAPS, subject="caps")


def _unknown_cost(facts: Facts) -> Iterator[Concern]:
    charges = facts.night.charges
    for name in dict.fromkeys(c.key or f"the {c.kind}" for c in charges if c.basis == "unknown"):
        yield Concern(
            "unknown-cost", "info", f"The cost of {name} is unknown, so its whole budget is counted."
        )


def _inbox(facts: Facts) -> Iterator[Concern]:
    """One line, which needs nobody: whatever is urgent has a rule of its own."""
    if facts.inbox:
        new = [item for item in facts.inbox if item.opened >= facts.night.date]
        first, count = (new or facts.inbox)[0], plural(len(facts.inbox), "item")
        of_them = f", {len(new)} of them new" if new and facts.inbox[1:] else ""
        message = f"`night inbox` has {count}{of_them}."
        yield Concern("inbox", "info", message, f"{first.id}: {one_line(first.title, 120)}")


def on_remarks(facts: Facts, said: list[Concern]) -> Iterator[Concern]:
    """What the night's runs remarked, unless a concern says it already."""
    skips = [case.job.detail for case in facts.cases if case.job.outcome == "skipped" and case.job.detail]
    for remark in facts.night.remarks():
        repeats = any(detail in remark for detail in skips) or any(remark in each.message for each in said)
        if not repeats:
            yield Concern("remark", "info", remark)
