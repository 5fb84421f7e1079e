"""Troubles that lie in a repository, and that an order could mend."""

import re
from collections.abc import Iterator

from fence.credentials import masked
from health.troubles.notes import asks_something
from health.troubles.signs import Recent, Rule, Sign, in_job
from pm import workarounds
from pm.inbox.items import Cause, Item
from pm.job import Job, Reason
from pm.text import code, first_few, one_line

_INSTRUCTIONS = "The repository's CLAUDE.md, or its AGENTS.md if it has only that,"


def _workarounds(recent: Recent) -> Iterator[Sign]:
    for job in recent.jobs:
        for note in map(masked, workarounds.noted_by(job)):
            item = Item(
                title=f"Jobs keep needing a workaround: {one_line(note, 120)}",
                severity="info",
                cause=Cause("workaround", job.repo, note),
                remedy="A fresh clone needs no such workaround, or the repository's instructions state it.",
                is_work=True,
            )
            yield in_job(item, job, note, 3)


def _refusals(recent: Recent) -> Iterator[Sign]:
    for job in recent.jobs:
        for denial in map(masked, job.denials):
            item = Item(
                title=f"Jobs keep being refused {code(_kind_of(denial))}",
                severity="info",
                cause=Cause("refusal", job.repo, _kind_of(denial)),
                remedy=f"{_INSTRUCTIONS} says what an unattended agent should do instead of what is refused.",
                is_work=True,
            )
            yield in_job(item, job, denial, 3)


def _kind_of(denial: str) -> str:
    """The tool with a file's name, or with a command's first two words. Folders differ from copy to copy."""
    tool, *words = re.sub(r"\bcd \S+ *(&&|;)", "", denial).split()
    return " ".join([tool, *(word.rstrip("/").rpartition("/")[2] for word in words[:2])])


def _flaky_tests(recent: Recent) -> Iterator[Sign]:
    """A job may have mended what was red before it. Then it is not red again on another night and commit."""
    for job in recent.jobs:
        for name in job.decided.flaky if job.decided else ():
            yield in_job(_flaky(job, name), job, "it failed and passed on the same files.", 2)
        for name in _turned_green(job):
            evidence = "it was red before the work, and green with it."
            yield in_job(
                _flaky(job, name), job, evidence, 2, job.date, job.before.commit if job.before else ""
            )


def _flaky(job: Job, name: str) -> Item:
    test = re.sub(r"(?s)\t.*|(?<=\w)\[.*\]$", "", name)  # without its subtest or its case
    return Item(
        title=f"{code(test)} fails by chance",
        cause=Cause("flaky-test", job.repo, test),
        remedy="The flaky test passes ten times running, because its cause is mended: "
        "it is not skipped, weakened or retried.",
        is_work=True,
        safe=True,
    )


def _turned_green(job: Job) -> list[str]:
    """In the repository's check, and only with work that later jobs start from."""
    before, after = job.before, job.decided
    if not (before and after and after.passed and job.landing in ("pending", "merged")):
        return []
    if after.waived or after.known_red_count > len(after.known_red):  # not all that is red has a name here
        return []
    return [name for name in before.known_red if name not in (*after.known_red, *after.unrun)]


def _red_tests(recent: Recent) -> Iterator[Sign]:
    """One item for a repository, for as long as some test has been red before each of its jobs."""
    for repo in recent.book.charter.repos:
        checked = [job for job in recent.jobs if job.repo == repo.name and _ran_the_shared_check(job)]
        always, streak = _red_before(checked[-1]) if checked else set(), []
        while checked and (still := always & _red_before(checked[-1])):
            streak.append(checked.pop())
            always = still
        item = Item(
            title=f"Always red: {first_few([code(name) for name in sorted(always)], 3)}",
            cause=Cause("red-test", repo.name),
            remedy="The repository's check passes, and no test is skipped or weakened for it.",
            is_work=True,
            check=repo.check,
        )
        for job in streak:
            red = first_few(sorted(_red_before(job)), 3)
            yield in_job(item, job, f"red before any work: {red}", 3, job.date)


def _ran_the_shared_check(job: Job) -> bool:
    return bool(job.before) and any(not check.named for check in job.checks)


def _red_before(job: Job) -> set[str]:
    """The tests; or the repository's check, where it fails for no named test."""
    if not (before := job.before):
        return set()
    whole = before.failing if job.reason == Reason.RED_CHECK else before.waived
    return {whole.command} if whole else set(before.known_red)


def _setups(recent: Recent) -> Iterator[Sign]:
    for job in (job for job in recent.jobs if job.reason == Reason.SETUP):
        item = Item(
            title=f"The setup of {job.repo} keeps failing",
            cause=Cause("setup", job.repo),
            remedy="Mend `setup` in the charter: no job can start without it. `night doctor` tries it.",
        )
        yield in_job(item, job, job.detail, 2, job.date)


def _review_notes(recent: Recent) -> Iterator[Sign]:
    for job in recent.jobs:
        for note in (one_line(masked(each), 300) for each in job.review_notes if asks_something(each)):
            item = Item(
                title=f"Reviews keep saying: {one_line(note, 120)}",
                severity="info",
                cause=Cause("review-note", job.repo, note),
                remedy=f"{_INSTRUCTIONS} states as a short rule what the reviews keep asking for.",
                is_work=True,
                safe=True,
            )
            yield in_job(item, job, note, 2, job.review)


RULES: dict[str, Rule] = {
    "workaround": _workarounds,
    "refusal": _refusals,
    "flaky-test": _flaky_tests,
    "red-test": _red_tests,
    "setup": _setups,
    "review-note": _review_notes,
}
