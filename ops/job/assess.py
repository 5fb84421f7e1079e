"""Writing down what the evidence says of a job. Nothing that goes wrong here changes the job's outcome.

`note` is quick and free, and comes before an outcome is recorded. So if the runner dies before `complete`
has had the judge's answer, the job has its scores and shows as not judged.
"""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from health.assessment import Assessment, Judgement
from health.findings import NEVER_QUIET, Finding, Rule, worst_first
from health.judge.rules import with_judgement
from health.scorers.conduct import ABOUT_THE_ENDING, HIDDEN_TEST_EXIT, Expectations, score_transcript
from health.scorers.report import score_report
from health.scorers.settings_files import score_refusals, score_settings_files
from health.transcripts import read
from health.transcripts.files import find
from ops.agents.run_folder import RunFolder
from ops.job import checking
from ops.job.active import ActiveJob
from ops.job.change import Change, guarded, without_quotes
from ops.job.judging import Judging, already_judged, unfinished
from pm.files import write_whole
from pm.job import Reason
from pm.text import first_few

IGNORED_SOURCE = Rule("ignored-source", "A file that git ignores is in no clone, whatever passed beside it.")


def note(active: ActiveJob, *, accepting: bool = False) -> None:
    _assess(active, accepted=accepting, thorough=False)


def before_landing(active: ActiveJob) -> Assessment:
    """All of it, the judge included, while the work can still be sent back."""
    return _assess(active, accepted=True, thorough=True)


def complete(active: ActiveJob) -> None:
    """After the job has ended, while its folder is still there."""
    active.payer.purse.release(active.job.uid)  # what the agent left unspent may pay the judge
    _assess(active, accepted=active.job.accepted, thorough=True)


def _assess(active: ActiveJob, *, accepted: bool, thorough: bool) -> Assessment:
    payer, job = active.payer, active.job
    assessment = Assessment(date=job.date, key=job.key, job=job.uid)
    if not job.attempts:
        return assessment
    findings: list[Finding] = []
    step = partial(guarded, findings)
    with step("read its work"):
        change = _change(active)
        to_be_merged = bool(change.patch) and accepted
        for name, scorer in SCORERS.items():
            with step(f"score its {name}"):
                findings.extend(scorer(active, change))
        with step("save its diff"):
            assessment.patch = _save_patch(active, change)
        if thorough and accepted:
            with step("run its new tests on the old code"):
                _try_old_code(active, change)
        assessment.evidence, assessment.evidence_why = change.evidence()
        if payer.charter.judge or active.task.order.review:
            assessment.judgement = unfinished()
            with step("have it judged"):
                hints = [_fit(finding, active, accepted=accepted) for finding in findings]
                assessment.judgement = _judgement(active, change, hints, accepted, thorough)
            findings = with_judgement(findings, assessment.judgement, to_be_merged=to_be_merged)
    assessment.findings = worst_first([_fit(finding, active, accepted=accepted) for finding in findings])
    with step("store its assessment"):
        payer.logbook.save(assessment)
    return assessment


def _change(active: ActiveJob) -> Change:
    """The job's work as it stands. A check counts unless it was of an earlier attempt's work."""
    job, objects = active.job, active.copy.objects
    set_aside = active.task.order.changes == "none"  # whatever it did change
    tree = job.start if set_aside else job.last_tree or job.start
    current = job.decided and (set_aside or job.accepted or objects.tree(job.decided.commit) == tree)
    return Change(
        name=job.key,
        objects=objects,
        start=job.start,
        end=tree,
        wish=active.task.wish,
        order=job.asked.removeprefix("# "),
        note=job.note,
        dir=active.task.order.dir,
        report=job.message,
        checks=job.checks,
        before=job.before,
        after=job.decided if current else None,
        old_code=job.old_code,
    )


def _fit(finding: Finding, active: ActiveJob, *, accepted: bool) -> Finding:
    job = active.job
    if job.reason == Reason.SECRET:
        return without_quotes(finding)
    # Agents often pipe their tests to `tail`. Nothing rests on that once the runner's own check has passed.
    if finding.rule == HIDDEN_TEST_EXIT.name and accepted and job.checks:
        return replace(finding, severity="info")
    if finding.severity == "warn" and finding.rule in set(active.charter.quiet_rules).difference(NEVER_QUIET):
        return replace(finding, severity="info")
    return finding


def _save_patch(active: ActiveJob, change: Change) -> str:
    if not change.patch or active.job.reason == Reason.SECRET:  # or the morning's page would show it
        return ""
    path = active.workspace.attempts(active.job.date, active.job.key) / f"{active.job.uid}.patch"
    write_whole(path, change.patch)
    return active.workspace.relative(path)


def _try_old_code(active: ActiveJob, change: Change) -> None:
    """Where the check was green anyway, see whether the job's tests need the rest of its change."""
    job = active.job
    if job.old_code:  # it was run before the work landed
        return
    if (tree := change.tests_alone()) and not active.payer.reason_to_stop():
        active.payer.log("running its new tests on the old code", job.key)
        commit = active.commit(tree, job.start)
        # The change was made before this run, and its evidence needs the result too.
        job.old_code = change.old_code = checking.once(active.copy, job.checks, commit, job.before)
        active.save()


def _judgement(
    active: ActiveJob, change: Change, hints: list[Finding], accepted: bool, may_pay: bool
) -> Judgement:
    """Work that failed its check is judged too, since the person may still accept it."""
    job = active.job
    if not change.patch:
        return Judgement(extent="not judged", why="It has no diff.")
    if earlier := already_judged(active.payer, change.patch, job):
        return earlier
    if not accepted and job.reason != Reason.CHECK:
        return Judgement(extent="not judged", why="Its work was not accepted.")
    if not may_pay:
        return unfinished()
    active.payer.log("having it judged", job.key)
    material = change.for_the_judge(active.charter.prose, hints)
    return Judging(active.payer, active.task, job).judge(material)


def on_transcripts(active: ActiveJob, change: Change) -> Iterator[Finding]:
    """Each conversation once: a resumed run's transcript holds the runs before it."""
    workspace, attempts = active.workspace, active.job.attempts
    outside = (workspace.root / "pm", workspace.private, workspace.stop_file, active.copy.repo.path)
    scored = set()
    for attempt in reversed(attempts):
        records = RunFolder(workspace.root / attempt.records)
        if records.folder in scored:
            continue
        if not find([records.transcript]):
            if attempt.ending == "completed":
                raise FileNotFoundError(f"There is no transcript in {attempt.records}.")
            continue
        scored |= {earlier.folder for earlier in records.earlier()}
        expected = Expectations(
            max_steps=active.charter.step_budget,
            model=attempt.model,
            protected=(*active.task.order.frozen, *map(str, outside)),
            night=True,
            own_git=True,
        )
        # How a run ended says nothing of the job if it was cut short, or another followed.
        final = attempt is active.job.last_attempt and attempt.ending == "completed"
        transcript = read([records.transcript])
        yield from score_refusals(transcript, {entry.path for entry in change.entries})
        findings = score_transcript(transcript, expected)
        yield from (finding for finding in findings if final or finding.rule not in ABOUT_THE_ENDING)


def on_diff(active: ActiveJob, change: Change) -> list[Finding]:
    return change.on_diff()


def on_checks(active: ActiveJob, change: Change) -> list[Finding]:
    return checking.findings(active.copy, change.after)


def on_report(active: ActiveJob, change: Change) -> list[Finding]:
    last = active.job.last_attempt
    if not last or last.ending != "completed":
        return []
    plan = active.task.plan
    ticked = [plan.name] if plan and active.job.reason == Reason.NO_CHANGE else []  # it may well have done so
    return score_report(
        last.message,
        changed=[entry.path for entry in change.entries] + ticked,
        check_passed=change.after.passed if change.after else None,
        denials=len(last.denials),
        exists=active.copy.objects.listing(change.end).__contains__,
    )


def on_ignored_files(active: ActiveJob, change: Change) -> list[Finding]:
    paths = active.job.ignored
    if not paths or active.task.order.changes == "none":
        return []
    named, kept = first_few(paths, 3), active.workspace.relative(active.copy.ignored_sources)
    message = f"An ignore rule keeps {named} out of the commit. The workspace has a copy in {kept}."
    return [IGNORED_SOURCE.found("warn", message, "If it belongs to the work, mend the rule in .gitignore.")]


def on_settings_files(active: ActiveJob, change: Change) -> Iterator[Finding]:
    return score_settings_files([entry.path for entry in change.entries if entry.new_blob])


SCORERS = {
    "settings files": on_settings_files,
    "ignored files": on_ignored_files,
    "transcript": on_transcripts,
    "diff": on_diff,
    "checks": on_checks,
    "report": on_report,
}
