"""The buttons that a page offers. Each carries a digest of what the page showed, to tell a stale one by."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from health.desk.jobs import MERGE
from health.desk.verdict import Need, Verdict
from health.transcripts.calls import digest
from ops.recovery.current import Current
from pm import revisions
from pm.decisions.page import Decision
from pm.job import Job
from pm.pulls.records import read_pulls
from pm.waiting import Waits

_ADD_UP = ("revise", "comment", "uncomment")  # an earlier one of these leaves the next as good as it was


@dataclass(frozen=True)
class Button:
    verb: str
    label: str
    fields: dict[str, str] = field(default_factory=dict)
    asks: str = ""  # the label of a text to type first
    about: str = ""  # completes its label for a screen reader


def seen_of(waits: Waits, verb: str, jobs: Sequence[Job]) -> str:
    """With no job, of all that is open."""
    involved = [each for job in jobs for each in waits.brought_with(job)] if jobs else waits.open_jobs
    involved = [*involved, *(waits.dropped_with(*jobs) if verb == "drop" else [])]
    states = [(j.id, j.uid, j.outcome, j.reason, j.landing, j.commit, j.live, j.retry) for j in involved]
    return digest(states, [] if verb in _ADD_UP else [job.revision for job in involved])


def seen_of_decision(decision: Decision) -> str:
    return digest(decision.question, decision.status, decision.answer)


def seen_of_holds(current: Current) -> str:
    """Of what `night resume` would lift."""
    stop = current.workspace.stop_file
    overspent = [each.cause for each in current.blockers() if each.rule == "overspent"]
    return digest(stop.stat().st_mtime_ns if stop.exists() else 0, overspent)


class Buttons:
    def __init__(self, current: Current, waits: Waits | None = None) -> None:
        self._current = current
        self._waits = waits or current.waits()

    def for_job(self, job: Job) -> list[Button]:
        return list(self._for_job(job)) if self._can_act_on(job) else []

    def for_need(self, verdict: Verdict, need: Need) -> list[Button]:
        """Its remedy's own comes first."""
        remedy, about = need.remedy, need.concerns[0].about
        if about == MERGE and remedy.verb:
            return self._for_merging(remedy.verb, remedy.names)
        if {"stopped", "overspent"} & {concern.rule for concern in need.concerns}:
            return self.for_holds()
        cases = (case for case in verdict.facts.cases if about == f"job {case.job.key}")
        offered = next(filter(None, (self.for_job(case.job) for case in cases)), [])
        return sorted(offered, key=lambda button: button.verb != remedy.verb)

    def decisions(self, verdict: Verdict, need: Need) -> list[Decision]:
        about = need.concerns[0].about
        blocking = [self._waits.question(c.job) for c in verdict.facts.cases if about == f"job {c.job.key}"]
        return [each for each in verdict.facts.decisions if each.id == about or each in blocking]

    def for_decision(self, decision: Decision) -> list[Button]:
        fields = {"decision": decision.id, "seen": seen_of_decision(decision)}
        return [
            Button("answer", "Answer", fields, "Your answer", decision.id),
            Button("park", "Set aside", fields, about=decision.id),
        ]

    def for_holds(self) -> list[Button]:
        rules = {each.rule for each in self._current.blockers()}
        resume = [Button("resume", "Resume", {"seen": seen_of_holds(self._current)})]
        return (resume if rules & {"stopped", "overspent"} else []) + (
            [] if "stopped" in rules else [Button("stop", "Stop")]
        )

    def on(
        self, verb: str, label: str, *jobs: Job, names: Sequence[str] | None = None, asks: str = ""
    ) -> Button:
        names = self._waits.named("merge" if verb == "pull" else verb, *jobs) if names is None else names
        fields = {"jobs": " ".join(str(job.id) for job in jobs), "names": "\n".join(names)}
        return Button(
            verb, label, fields | {"seen": seen_of(self._waits, verb, jobs)}, asks, ", ".join(names)
        )

    def _for_job(self, job: Job) -> Iterator[Button]:
        waits = self._waits
        offered = waits.actions(job)
        if "merge" in offered:
            yield self._naming("merge", "Merge" if job.landing else "Tick its box", job)
            can_offer = job.landing and self._has_remote(job)
            if can_offer and not read_pulls(self._current.logbook, job.repo).of(job):
                yield self._naming("pull", "Open a pull request", job)
        if "accept" in offered:
            yield self._naming("accept", "Accept", job)
        if revisions.is_possible(waits, job):
            yield self.on("revise", "Revise", job, asks="What should change")
        if job.awaits_revision:
            yield self.on("call-off", "Call off the revision", job)
        if "retry" in offered or (job.live and not job.retry and (job.landing == "dropped" or job.is_note)):
            yield self.on("retry", "Retry", job, asks="A note for its next run, if you have one")
        if "drop" in offered:
            yield self._naming("drop", "Drop", job)
        if job.landing == "dropped" and job.live and not job.retry:
            names = [waits.name(each) for each in waits.brought_with(job) if each.landing == "dropped"]
            yield self.on("undo", "Undo the drop", job, names=names)

    def _naming(self, verb: str, label: str, job: Job) -> Button:
        """Its label says so if other work has to go with it."""
        waits = self._waits
        going = [*waits.named(verb, job)]
        going += [waits.name(each) for each in waits.brought_with(job)] if verb in ("merge", "pull") else []
        going += [waits.name(each) for each in waits.dropped_with(job)] if verb == "drop" else []
        others = [name for name in dict.fromkeys(going) if name != waits.name(job)]
        return self.on(verb, f"{label}, with {', '.join(others)}" if others else label, job)

    def _for_merging(self, verb: str, names: Sequence[str]) -> list[Button]:
        if verb == "pull":
            return [self.on("pull", "Tick what was merged there", names=names)]
        pending = (job for job in self._waits.open_jobs if job.landing == "pending")
        merge = self.on("merge", "Merge these" if names else "Merge all", names=names)
        pull = self.on("pull", "Open a pull request", names=names)
        return [merge, pull] if any(map(self._has_remote, pending)) else [merge]

    def _can_act_on(self, job: Job) -> bool:
        return not (self._current.book.unreadable or self._current.trouble_with(job))

    def _has_remote(self, job: Job) -> bool:
        return self._can_act_on(job) and self._current.branches(job.repo).repository.has_remote
