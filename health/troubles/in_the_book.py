"""Troubles that a dial causes, and that a patch to the book could mend."""

from collections.abc import Iterator
from itertools import takewhile
from math import ceil
from typing import NamedTuple, get_args

from health.findings import NEVER_QUIET
from health.scorers.conduct import BLOCKED_HOST
from health.troubles.signs import Recent, Rule, Sign, in_job
from pm import clock
from pm.book.loops import LIVE
from pm.book.schema import Book, Effort
from pm.inbox import real_work
from pm.inbox.items import Cause, Edit, Item
from pm.job import ENDED, Job, Reason
from pm.text import code, dollars

_ROOMIER = 1.5
_NEARLY_ALL = 0.95
_FEWEST_RESULTS, _MOST_BAD = 8, 0.2


def _blocked_hosts(recent: Recent) -> Iterator[Sign]:
    for job in recent.jobs:
        for finding in recent.findings.get(job.uid, ()):
            host = finding.evidence
            if finding.rule == BLOCKED_HOST.name and host not in recent.book.charter.network:
                item = Item(
                    title=f"Jobs keep being blocked from {host}",
                    cause=Cause("blocked-host", "", host),
                    remedy=f"If you trust {host} with the code of every repository, add it to `network`.",
                    edits=(Edit("network", host),),
                )
                yield in_job(item, job, f"the fence refused a connection in {job.repo}.", 3)


class _Limit(NamedTuple):
    dial: str
    value: float  # as the book has it now
    loop: str = ""


def _limits(recent: Recent) -> Iterator[Sign]:
    """A limit that has stopped half or more of the jobs under it, since it first stopped one.

    A job counts as stopped only if it used all that the limit allows now: not once that has been raised.
    """
    for reason in (Reason.BUDGET, Reason.TIMEOUT):
        under: dict[_Limit, list[tuple[Job, bool]]] = {}
        for job in (job for job in recent.jobs if job.outcome in ENDED and job.attempts):
            if limit := _limit_on(recent.book, job, reason):
                used = recent.spent.get(job.uid, 0) if reason == Reason.BUDGET else job.agent_seconds / 60
                if (hit := job.reason == reason and used >= _NEARLY_ALL * limit.value) or limit in under:
                    under.setdefault(limit, []).append((job, hit))
        for limit, jobs in under.items():
            stopped, edits = [job for job, hit in jobs if hit], _raised(recent.book, limit)
            whose = f" of {limit.loop}" if limit.loop else ""
            totals = " The patch raises a loop's total too, to keep its iterations." if edits[1:] else ""
            item = Item(
                title=f"`{limit.dial}`{whose} keeps being hit",
                cause=Cause("limit", "", f"{limit.dial}{whose}"),
                remedy=f"Raise it to {edits[0].value:g}, or write smaller orders.{totals}",
                edits=edits,
            )
            yield from (in_job(item, job, job.detail, 3) for job in stopped if 2 * len(stopped) >= len(jobs))


def _limit_on(book: Book, job: Job, reason: Reason) -> _Limit | None:
    """None where an order had a budget of its own, which is no standing dial."""
    if reason == Reason.TIMEOUT:
        return _Limit("timeout_minutes", book.charter.timeout_minutes)
    own = next((loop.budget_per_iteration_usd for loop in book.loops if loop.order.key == job.key), None)
    usual = _Limit("job_budget_usd", book.charter.job_budget_usd)
    limit = _Limit("budget_per_iteration_usd", own, job.key) if own else usual
    return limit if limit.value and limit.dial == job.budget_dial else None


def _raised(book: Book, limit: _Limit) -> tuple[Edit, ...]:
    """A loop has as many iterations as its total pays for, so a higher budget alone could end it."""
    if limit.dial == "timeout_minutes":
        return (Edit(limit.dial, ceil(_ROOMIER * limit.value)),)
    usd = round(_ROOMIER * limit.value, 2)
    edits = [Edit(limit.dial, usd, limit.loop)]
    for loop in book.loops:
        is_under_it = loop.order.key == limit.loop if limit.loop else loop.budget_per_iteration_usd is None
        if is_under_it and loop.budget_loop_total_usd:
            cents = ceil(round(100 * loop.budget_loop_total_usd * usd / limit.value, 6))
            edits.append(Edit("budget_loop_total_usd", cents / 100, loop.order.key))
    return tuple(edits)


def _unmerged_loops(recent: Recent) -> Iterator[Sign]:
    """Only after a week, so that the person has had time to merge."""
    for loop in (loop for loop in recent.book.loops if loop.status in LIVE and loop.order.changes != "none"):
        key = loop.order.key
        paid = [job for job in reversed(recent.jobs) if job.key == key and recent.spent.get(job.uid)]
        since = list(takewhile(lambda job: job.landing != "merged", paid))
        if since and recent.date >= clock.days_after(since[-1].date, 7):
            item = Item(
                title=f"{key} has spent {dollars(sum(recent.spent[job.uid] for job in since))} with no merge",
                cause=Cause("unmerged-loop", loop.order.repo, key),
                remedy="Merge its work, or park it.",
                edits=(Edit("status", "parked", key),),
            )
            for job in since:
                yield in_job(item, job, f"{job.landing or job.state}, {dollars(recent.spent[job.uid])}", 4)


def _ignored_warnings(recent: Recent) -> Iterator[Sign]:
    """One job that was dropped or revised with the warning shows that the rule earns its place."""
    warned: dict[str, list[tuple[Job, str]]] = {}
    exempt = (*NEVER_QUIET, *recent.book.charter.quiet_rules)
    for job in (job for job in recent.jobs if job.landing not in (None, "pending", "lost")):
        for finding in recent.findings.get(job.uid, ()):
            if finding.severity == "warn" and finding.rule not in exempt:
                warned.setdefault(finding.rule, []).append((job, finding.message))
    for rule, found in warned.items():
        item = Item(
            title=f"You have merged over every warning of {code(rule)}",
            severity="info",
            cause=Cause("ignored-warning", "", rule),
            remedy="Add it to `quiet_rules`, so that it is only noted and sends no work back.",
            edits=(Edit("quiet_rules", rule),),
        )
        if all(job.landing == "merged" for job, _ in found):
            yield from (in_job(item, job, message, 5) for job, message in found)


def _weak_model(recent: Recent) -> Iterator[Sign]:
    """One rung up: the next model, or on the last one more effort. Only `night bench` proposes one down."""
    effort, (model, *above) = recent.book.charter.effort, recent.models
    efforts = get_args(Effort)[get_args(Effort).index(effort) + 1 :]
    if not (above or efforts):
        return
    edit = Edit("model", above[0]) if above else Edit("effort", efforts[0])
    jobs = [job for job in recent.jobs if job.date >= real_work.first_day(recent.date)]
    for (used, role), all_efforts in real_work.results(jobs).items():
        own = [job for job in all_efforts if job.attempts[0].effort in ("", effort)]
        bad = list(filter(real_work.went_badly, own))
        if used == model and len(own) >= _FEWEST_RESULTS and len(bad) > _MOST_BAD * len(own):
            whose = " as ".join(filter(None, (model or "the default model", role)))
            item = Item(
                title=f"{len(bad)} of the last {len(own)} jobs on {whose} failed or were revised",
                cause=Cause("weak-model", "", f"{model} {effort}"),
                remedy=f"Go one rung up, to `{edit.dial}: {edit.value}`. It costs more.",
                edits=(edit,),
            )
            yield from (
                in_job(item, job, job.state if job.outcome == "failed" else "revised", 2) for job in bad
            )


RULES: dict[str, Rule] = {
    "blocked-host": _blocked_hosts,
    "limit": _limits,
    "unmerged-loop": _unmerged_loops,
    "ignored-warning": _ignored_warnings,
    "weak-model": _weak_model,
}
