"""What the evidence says of one job, as it is stored for the desk and for trends.

`findings` is complete: whatever in the judgement should lower a verdict, a judge that could not run included,
is among them. Their texts are single printable lines. Every other text here is as an agent wrote it.
"""

from typing import Literal

from msgspec import Struct

from health.findings import Finding
from pm.job import Job
from pm.logbook import Logbook
from pm.records import Record

Evidence = Literal["OURS", "NOT OURS", "UNPROVEN"]
PointVerdict = Literal[
    "supported", "contradicted", "unverifiable", "met", "missed", "unasked", "bug", "risk", "gamed"
]
Extent = Literal["whole", "partly", "not judged"]


class Point(Struct, frozen=True, omit_defaults=True):
    """One thing that the judge said."""

    text: str  # the claim, the part of the order, the change or the defect
    verdict: PointVerdict
    why: str = ""
    quote: str = ""  # verified to be in the diff; empty where the point is that something is absent
    path: str = ""  # the file whose diff holds the quote
    cause: str = ""  # the same in all the points about one defect; a scorer's rule, if that found it too

    @property
    def adverse(self) -> bool:
        return self.verdict not in ("supported", "unverifiable", "met")


class Judgement(Struct, kw_only=True, omit_defaults=True):
    extent: Extent
    why: str = ""  # a sentence, unless it was judged whole
    model: str = ""
    claims: list[Point] = []  # supported, contradicted or unverifiable
    parts: list[Point] = []  # of the order: met or missed
    unasked: list[Point] = []
    defects: list[Point] = []  # bug, risk or gamed
    put_off: str = ""  # the `Reason` that ended it early, if a later run may not meet the same
    discarded: int = 0  # points whose quotes were not in the diff

    @property
    def points(self) -> list[Point]:
        return [*self.defects, *self.claims, *self.parts, *self.unasked]


class Assessment(Record, kw_only=True):
    """One for each job and date; saving another replaces it."""

    table = "assessments"
    date: str
    key: str
    job: str  # the job's uid
    findings: list[Finding] = []  # worst first
    evidence: Evidence | None = None  # None: no check ran both before and after
    evidence_why: str = ""  # a sentence
    judgement: Judgement | None = None  # None: the judge is off
    patch: str = ""  # the file with its diff, relative to the workspace; empty if it changed nothing


def assessment_of(logbook: Logbook, job: Job) -> Assessment | None:
    """None for a job that had no attempt, or is still at its first."""
    return logbook.latest(Assessment, job=job.uid, date=job.date)
