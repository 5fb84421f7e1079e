"""The verdict: every concern, and of those that need the person, each thing once with one command."""

from dataclasses import dataclass

from health.desk.concerns import Concern, Remedy
from health.desk.facts import Case, Facts
from health.desk.jobs import MERGE, OLD_DECISION, on_decisions, on_jobs, on_merging
from health.desk.machine import on_machine, on_remarks
from health.desk.pulls import on_pulls
from pm.job import Job
from pm.severity import SEVERITIES, Severity

EXIT_CODES = {"ok": 0, "warn": 1, "critical": 3}


@dataclass(frozen=True)
class Need:
    """One thing to do."""

    concerns: list[Concern]  # worst first
    remedy: Remedy

    @property
    def severity(self) -> Severity:
        return self.concerns[0].severity

    @property
    def jobs(self) -> list[str]:
        return list(dict.fromkeys(concern.job for concern in self.concerns if concern.job))

    @property
    def reasons(self) -> list[Concern]:
        """Its concerns, without repeating one that several jobs share."""
        skipped = self.concerns[0].rule.startswith("skipped-")  # one check's error differs in its timings
        return list(
            {(each.message, "" if skipped else each.evidence): each for each in self.concerns}.values()
        )

    @property
    def is_plain_merge(self) -> bool:
        return self.concerns[0].about == MERGE and self.severity == "info"


@dataclass(frozen=True)
class Verdict:
    facts: Facts
    concerns: list[Concern]  # worst first
    needs: list[Need]  # worst first, and the merge last

    @property
    def level(self) -> str:
        return next((each.severity for each in self.concerns if each.severity != "info"), "ok")

    @property
    def things(self) -> int:
        """How many things need the person. Merging good work is not counted as one."""
        return sum(not need.is_plain_merge for need in self.needs)

    @property
    def demand(self) -> str:
        merge = len(self.needs) > self.things
        if not self.things:
            return "nothing needs you but the merge" if merge else "nothing needs you"
        things = "1 thing needs you" if self.things == 1 else f"{self.things} things need you"
        return f"{things}, then the merge" if merge else things

    @property
    def headline(self) -> str:
        return f"{self.level.upper()}: {self.demand}"

    @property
    def notes(self) -> list[Concern]:
        """What is worth knowing about the night as a whole."""
        return [each for each in self.concerns if not each.remedy and not each.job]

    def against(self, job: Job) -> Severity | None:
        """The worst that still stands against a job. A question of its own is nothing against it."""
        own = (
            c for c in self.concerns if c.job == job.key and c.severity != "info" and c.rule != OLD_DECISION
        )
        return next((concern.severity for concern in own), None)

    def worst_first(self, cases: list[Case]) -> list[Case]:
        order = ("critical", "warn", None)
        return sorted(cases, key=lambda case: order.index(self.against(case.job)))

    def minor(self, case: Case) -> list[Concern]:
        """A job's findings that need nobody, and so are told with the job."""
        own = {(f.rule, f.message) for f in case.assessment.findings} if case.assessment else set()
        quiet = (each for each in self.concerns if each.job == case.job.key and not each.remedy)
        return [each for each in quiet if (each.rule, each.message) in own]


def weigh(facts: Facts) -> Verdict:
    found = [*on_machine(facts), *on_jobs(facts), *on_pulls(facts)]
    found += on_merging(facts, {each.job for each in found if each.job and each.severity != "info"})
    found += on_decisions(facts)
    found += list(on_remarks(facts, found))
    concerns = sorted(dict.fromkeys(found), key=lambda each: -SEVERITIES.index(each.severity))
    things: dict[str, Need] = {}
    for concern in concerns:
        if concern.remedy:
            things.setdefault(concern.about, Need([], concern.remedy)).concerns.append(concern)
    merge = things.pop(MERGE, None)
    return Verdict(facts, concerns, [*things.values(), *([merge] if merge else [])])
