"""Troubles that a dial causes, and that a patch to the book could mend."""

from collections.abc import Iterator
from datetime import date as Date
from itertools import takewhile
from math import ceil
from typing import get_args

from health.findings import NEVER_QUIET
from health.scorers.conduct import BLOCKED_HOST
from health.troubles.signs import Recent, Rule, Sign, in_job
from pm.book.loops import LIVE
from pm.book.schema import Effort
from pm.inbox import real_work
from pm.inbox.items import Cause, Edit, Item
from pm.job import ENDED, Job, Reason
from pm.text import code, dollars

_ROOMIER = 1.5
_FEWEST_RESULTS, _MOST_BAD = 8, 0.2


def _blocked_hosts(recent: Recent) -> Iterator[Sign]:
    for job in recent.jobs:
        for finding in recent.findings.get(job.uid, ()):
            if (
                finding.rule == BLOCKED_HOST.name
                and (host := finding.evidence) not in recent.book.charter.network
            ):
                item = Item(
                    title=f"Jobs keep being blocked from {host}",
                    cause=Cause("blocked-host", "", host),
                    remedy=f"If you trust {host} with the code of every repository, add it to `network`.",
                    edits=(Edit("network", host),),
                )
                yield in_job(item, job, f"the fence refused a connection in {job.repo}.", 3)


def _limits(recent: Recent) -> Iterator[Sign]:
    """A limit that has stopped half or more of the jobs under it, since it first stopped one."""
    for reason in (Reason.BUDGET, Reason.TIMEOUT):
        under: dict[Edit, list[Job]] = {}
        for job in (job for job in recent.jobs if job.outcome in ENDED and job.attempts):
            if (edit := _raised(recent, job, reason)) and (job.reason == reason or edit in under):
                under.setdefault(edit, []).append(job)
        for edit, jobs in under.items():
            stopped, whose = (
                [job for job in jobs if job.reason == reason],
                f" of {edit.loop}" if edit.loop else "",
            )
            item = Item(
                title=f"`{edit.dial}`{whose} keeps being hit",
                cause=Cause("limit", "", f"{edit.dial}{whose}"),
                remedy=f"Raise it to {edit.value:g}, or write smaller orders.",
                edits=(edit,),
            )
            yield from (in_job(item, job, job.detail, 3) for job in stopped if 2 * len(stopped) >= len(jobs))


def _raised(recent: Recent, job: Job, reason: Reason) -> Edit | None:
    """None where an order has a budget of its own, which is no standing dial."""
    book = recent.book
    if reason == Reason.TIMEOUT:
        return Edit("timeout_minutes", ceil(_ROOMIER * book.charter.timeout_minutes))
    loop = next((loop for loop in book.loops if loop.order.key == job.key), None)
    if loop and loop.budget_per_iteration_usd:
        return Edit("budget_per_iteration_usd", round(_ROOMIER * loop.budget_per_iteration_usd, 2), job.key)
    if any(order.key == job.parent and order.budget is not None for order in book.orders):
        return None
    return Edit("job_budget_usd", round(_ROOMIER * book.charter.job_budget_usd, 2))


def _unmerged_loops(recent: Recent) -> Iterator[Sign]:
    """Only after a week, so that the person has had time to merge."""
    for loop in (loop for loop in recent.book.loops if loop.status in LIVE and loop.order.changes != "none"):
        key = loop.order.key
        paid = [job for job in reversed(recent.jobs) if job.key == key and recent.spent.get(job.uid)]
        since = list(takewhile(lambda job: job.landing != "merged", paid))
        if since and (Date.fromisoformat(recent.date) - Date.fromisoformat(since[-1].date)).days >= 7:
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
    for job in (job for job in recent.jobs if job.landing not in (None, "pending", "lost")):
        for finding in recent.findings.get(job.uid, ()):
            if finding.severity == "warn" and finding.rule not in (
                *NEVER_QUIET,
                *recent.book.charter.quiet_rules,
            ):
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
