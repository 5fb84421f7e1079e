"""`night review`: the rules, checks and judge that a job's work meets, on any commits."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from health.assessment import Judgement
from health.findings import Finding, Rule, worst_first
from health.judge.material import Material
from health.judge.rules import with_judgement
from health.results.rules import on_failure
from ops.job import checking, intake
from ops.job.change import Change, guarded, without_quotes
from ops.job.judging import Judging
from ops.job.try_repository import trial
from ops.machine import host
from ops.recovery import lock
from ops.review.commits import Commits, find_commits
from ops.review.place import Place, find_place
from ops.spending.payer import Payer
from pm import clock
from pm.errors import NightError
from pm.job import Check
from pm.logbook import Logbook
from pm.tasks import without_an_order
from pm.text import code

UNCHECKED = Rule("unchecked", "Work that no check ran on must not pass for work that passed one.")


@dataclass(frozen=True)
class Review:
    commits: Commits
    files: int
    findings: list[Finding]  # worst first
    notes: list[str]  # sentences on what the check and the judge showed, or that they were left out

    @property
    def verdict(self) -> str:
        return next((each.severity for each in self.findings if each.severity != "info"), "ok")


def review(
    asked: str | None, repo: Path | None, *, check: bool, judge: bool, progress: Callable[[str], None]
) -> Review:
    place = find_place(repo)
    with tempfile.TemporaryDirectory(prefix="night-review-") as scratch:
        objects = place.repository.borrowed(Path(scratch))
        commits = find_commits(place.repository, objects, asked, place.repo.base)
        messages = "\n\n".join(commits.messages)
        change = Change(
            name=commits.name,
            objects=objects,
            start=commits.start,
            end=commits.end,
            wish=messages,
            report=messages,
            checks=(Check(place.repo.check),) if place.repo.check else (),
        )
        _require_what_it_needs(place, change, check=check, judge=judge)
        findings, notes = _assess(place, change, check=check, judge=judge, progress=progress)
        return Review(commits, len(change.entries), findings, notes)


def _assess(
    place: Place, change: Change, *, check: bool, judge: bool, progress: Callable[[str], None]
) -> tuple[list[Finding], list[str]]:
    findings: list[Finding] = []
    notes: list[str] = []
    step = partial(guarded, findings)
    with step("read the changed files"):
        findings += _refusals(place, change)
    has_secret = any(finding.rule == "secret" for finding in findings)
    if not check:
        notes.append("No check was run.")
    elif not change.checks:
        fix = "Give it a `check` in pm/CHARTER.md, or add --no-check."
        findings.append(UNCHECKED.found("warn", f"{place.repo.name} has no check, so none was run.", fix))
    else:
        progress(f"Running {code(place.repo.check)} before and after.")
        with step("run the check"):
            findings += _run_checks(place, change, notes)
        notes.append(change.evidence()[1])
    with step("score the diff"):
        findings += change.on_diff()
    if has_secret:
        findings[:] = list(map(without_quotes, findings))
    if judge and place.charter.judge and change.entries and not has_secret:
        progress("Having it judged.")
        with step("have it judged"):
            judgement = _have_judged(place, change.for_the_judge(place.charter.prose, findings), progress)
            findings[:] = with_judgement(findings, judgement, to_be_merged=True)
            notes.append("The judge read all of it." if judgement.extent == "whole" else "")
    else:
        notes.append("It was not judged.")
    return worst_first(findings), list(filter(None, dict.fromkeys(notes)))


def _refusals(place: Place, change: Change) -> Iterator[Finding]:
    for refusal in intake.refused(change.objects, place.charter, change.start, change.end, change.checks):
        rule = Rule(refusal.reason, "A night would not accept such work, whatever its check says.")
        yield rule.found("critical" if refusal.reason == "secret" else "warn", refusal.message, refusal.path)


def _require_what_it_needs(place: Place, change: Change, *, check: bool, judge: bool) -> None:
    workspace, path = place.workspace, place.repository.path
    if not (check or judge):
        return
    if not workspace.charter.is_file():
        raise NightError(
            f"The check and the judge need a workspace, and {workspace.root} has no pm/CHARTER.md.",
            "Add --no-check --no-judge, name yours with --home, or run `night init`.",
        )
    if any(path / entry.path == workspace.charter for entry in change.entries):
        raise NightError(
            f"These commits change {workspace.charter}, which says what a review may run and spend.",
            "Add --no-check --no-judge, or name another workspace with --home.",
        )
    if check and not place.is_listed:
        raise NightError(
            f"{path} is not in the charter, so its check is not known.",
            "Add --no-check, or add the repository with `night init --repo`.",
        )


def _run_checks(place: Place, change: Change, notes: list[str]) -> list[Finding]:
    """Fills in how they went. Setup is trusted only on the person's base, wherever the commits start."""
    with trial(place.workspace, place.charter, place.repo) as tried:
        copy = replace(tried.copy, objects=change.objects, tell=notes.append, tell_once=notes.append)
        before = checking.as_baseline(copy, copy.check_clean(change.checks, change.start, every=True))
        waive = bool(before.waived or before.unclear)
        after = checking.decide(copy, change.checks, change.end, before, waive=waive)
        after = checking.examine(copy, before, after, asked=change.wish)
        change.before, change.after = before, after
        if after.passed and (tree := change.tests_alone()):
            commit = change.objects.commit(tree, change.start, "The new tests")
            change.old_code = checking.once(copy, change.checks, commit, before)
        return checking.findings(copy, after) if after.passed else [on_failure(after)]


def _have_judged(place: Place, material: Material, tell: Callable[[str], None]) -> Judgement:
    """It takes the lock, so that the caps hold. It reconciles nothing, since that may move a night's refs."""
    if elsewhere := host.refusal(place.charter):
        return Judgement(extent="not judged", why=f"The caps are counted elsewhere: {elsewhere}.")
    try:
        with lock.holding(place.workspace):
            payer = Payer(place.workspace, Logbook(place.workspace), place.charter, clock.tonight(), tell)
            return Judging(payer, without_an_order("review", place.repo)).judge(material)
    except lock.Busy as busy:
        return Judgement(extent="not judged", why=busy.cause)
