"""What the runner remembers of a repository's pull requests.

A job is named by `job.place.id` here, which stays the same when the job is revised.
"""

from typing import Literal

from msgspec import Struct

from pm.job import Job
from pm.logbook import Logbook

_ENDED_KEPT = 50


class Version(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What one push held."""

    made_from: str = ""  # a digest of the changes and their messages, whatever base they stand on
    onto: str = ""
    commit: str  # our work alone, on `onto`
    tip: str  # what was pushed: `commit`, unless somebody else had added to the branch
    jobs: dict[int, str] = {}  # each one's uid


class Round(Struct, frozen=True):
    """Reviews and failed CI runs that have become revisions, and are not answered yet."""

    sources: list[str]
    notes: dict[int, str]  # for each job that is to be revised
    resumed: bool = False  # it was blocked, and goes on with an answer
    said: tuple[str, ...] = ()  # the reviewers' own words in the notes

    @property
    def name(self) -> str:
        return " ".join(self.sources)


class Shown(Struct, frozen=True, kw_only=True):
    """What the runner last set. It sets a part again only if that has changed, so people's edits last."""

    title: str
    parts: dict[str, str]  # of the description
    base: str
    draft: bool


class Pull(Struct, kw_only=True, omit_defaults=True):
    head: str
    whole: bool = False  # it is for all of the repository's work, and not for `orders`
    orders: list[str] = []
    joined: list[int] = []  # jobs whose own pull request was merged into this one
    by_hand: bool = False  # it has the person's own commits on the night branch too
    pushed: Version | None = None
    pushing: Version | None = None  # written first, so that a kill cannot make our push look like another's
    number: int = 0  # until the forge's answer is on record
    url: str = ""
    state: Literal["open", "merged", "closed"] = "open"
    shown: Shown | None = None
    said: list[str] = []  # the marks of our comments
    heard: list[str] = []  # the sources of finished rounds
    rounds: int = 0
    round: Round | None = None
    unanswered: str = ""  # why a review or a failed run has become no revision

    @property
    def versions(self) -> list[Version]:
        return [version for version in (self.pushing, self.pushed) if version]

    def holds(self, job: Job) -> bool:
        return job.place.id in self.joined or any(job.place.id in each.jobs for each in self.versions)


class Pulls(Struct, kw_only=True, omit_defaults=True):
    """Remembered as the fact `pulls:<repository>`."""

    pulls: list[Pull] = []
    trouble: str = ""  # why the forge or the remote could not be used last time, with the fix
    held: dict[int, str] = {}  # why a job is not offered, or its pull request is not up to date
    awaits_checks: bool = False  # a poll runs none, so a night has to

    @property
    def open(self) -> list[Pull]:
        return [pull for pull in self.pulls if pull.state == "open"]

    def of(self, job: Job) -> Pull | None:
        return next((pull for pull in self.open if pull.holds(job)), None)


class FirstFormat(Struct):
    """The one pull request of earlier versions, remembered as the fact `pull-request:<repository>`."""

    head: str
    pushed: list[str]  # the commit before the last push too, in case that push never arrived


def read_pulls(logbook: Logbook, repo: str) -> Pulls:
    return logbook.recall(f"pulls:{repo}", Pulls) or Pulls()


def save_pulls(logbook: Logbook, repo: str, pulls: Pulls) -> None:
    forgotten = [pull for pull in pulls.pulls if pull.state != "open"][:-_ENDED_KEPT]
    pulls.pulls = [pull for pull in pulls.pulls if pull not in forgotten]
    if pulls != read_pulls(logbook, repo):  # the poller looks again after any write
        logbook.remember(f"pulls:{repo}", pulls)
