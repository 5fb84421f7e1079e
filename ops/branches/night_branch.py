"""A repository's one open night branch, and the side branches that keep what was not accepted.

A new ref is made before the logbook names it, and an old one goes only afterwards, so a crash between
the two never looks like a branch that the person deleted.
"""

import itertools
import threading
from collections.abc import Iterable
from functools import cache, cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ops.branches.landings import carrier, trailers
from ops.branches.unmerged import Unmerged
from ops.git.replay import Conflict, replay
from ops.git.repository import Repository
from pm.book.schema import Repo
from pm.choosing import oldest_first
from pm.job import Check, Job
from pm.logbook import Logbook
from pm.records import Branch

if TYPE_CHECKING:
    from ops.branches.messages import Messages

_PASSES_KEPT = 200


class NightBranch:
    def __init__(self, logbook: Logbook, repo: Repo, repository: Repository) -> None:
        self.logbook = logbook
        self.repo = repo
        self.repository = repository
        self.turn = threading.Lock()  # held by the one job that is landing

    @property
    def record(self) -> Branch | None:
        return self.logbook.recall(f"branch:{self.repo.name}", Branch)

    def require_record(self) -> Branch:
        record = self.record
        assert record, "the branch has been opened"
        return record

    @property
    def last_tip_ref(self) -> str:
        return last_tip_ref(
            record.first_name if (record := self.record) and record.first_name else self.repo.name
        )

    def save(self, record: Branch) -> None:
        self.logbook.remember(f"branch:{self.repo.name}", record)

    @cached_property
    def base_name(self) -> str:
        return self.repo.base or self.repository.default_branch()

    def base(self) -> str:
        return self.repository.base_commit(self.base_name)

    @cached_property
    def messages(self) -> "Messages":
        from ops.branches.messages import Messages  # here, since a command that only looks writes none

        return Messages(self.repo, self.repository, self.base())

    def tip(self) -> str | None:
        return self.repository.branch_tip(record.name) if (record := self.record) else None

    def pending(self) -> list[Job]:
        return oldest_first(self.logbook.find(Job, landing="pending", repo=self.repo.name))

    def unmerged(self, base: str | None = None) -> Unmerged | None:
        """None while there is no branch."""
        record, tip = self.record, self.tip()
        if not record or not tip:
            return None
        return Unmerged(self.logbook, self.repository, fork=record.fork, tip=tip, base=base or self.base())

    def require_unmerged(self) -> Unmerged:
        work = self.unmerged()
        assert work, "the branch has been opened"
        return work

    @property
    def remote(self) -> str:
        return (record.remote if (record := self.record) else "") or self.repository.remote(self.base_name)

    def upstream(self) -> str | None:
        """The remote's base as last fetched, if it has anything that the base lacks."""
        contains, ours = self.repository.objects.contains, self.repository.fetched(self.base_name)
        theirs = self.repository.resolve(f"refs/remotes/{self.remote}/{self.base_name}")
        commits = [ours] if ours and theirs and contains(ours, theirs) else [theirs, ours]
        return next((commit for commit in commits if commit and not contains(self.base(), commit)), None)

    def build_on(self, upstream: str) -> None:
        """Take `upstream` for the base, since it has merged work that later jobs may need."""
        self.repository.set_ref(f"refs/night/fetched/{self.base_name}", upstream)

    def note_passed(self, checks: Iterable[Check], commit: str) -> None:
        """Spare `night merge` from running `checks` on the files of `commit` again."""
        tree = self.repository.objects.tree(commit)
        passes = self.passes() + [(tree, check.command, check.dir) for check in checks]
        self.logbook.remember(f"passed:{self.repo.name}", passes[-_PASSES_KEPT:])

    def passes(self) -> list[tuple[str, str, str]]:
        """The tree, command and folder of each noted pass."""
        return self.logbook.recall(f"passed:{self.repo.name}", list[tuple[str, str, str]]) or []

    def landed_commit(self, job: Job) -> str | None:
        """The commit of a job that reached the branch although its record does not say so."""
        tips = filter(None, (self.tip(), self.base()))
        if not self.record or not job.start:
            return None
        return carrier(
            job, self.repository.objects.log("--ignore-missing", *tips, f"^{job.start}"), by_id_alone=True
        )

    def accept(self, job: Job, commit: str) -> None:
        """Record that `commit`, which is on the branch, is the job's accepted work."""
        self.discard_kept(job)
        if job.revises and (first := self.logbook.with_uid(job.revises)) and not first.landing:
            self.discard_kept(first)
        job.accept()
        job.land(commit, self.require_record().name)

    def open(self, date: str) -> str | None:
        """Open `night/<date>` with all pending work on it. Returns what the report should say, if any.

        The records are to be reconciled before and after: `Branches.open` does all three.
        """
        old, base = self.record, self.base()
        work = self.unmerged(base)
        record = replace(
            old or Branch(name="", date="", base="", fork=""), date=date, base=base, fork=base, reconciled=()
        )
        start, remarks = base, []
        if old and work and work.commits:
            start, record.fork = work.tip, old.fork
            try:
                if old.date != date:
                    start, record.fork = work.on_base(), base
                elif not self.repository.objects.contains(work.tip, base):
                    remarks.append(
                        f"{self.repo.name}: {self.base_name} has moved since {old.name} was opened. "
                        "Jobs will see its new commits on the next date, or once that branch is merged."
                    )
            except Conflict:
                remarks.append(
                    f"{self.repo.name}: the unmerged work on {old.name} conflicts with {self.base_name}, "
                    f"so tonight goes on from its old tip. Merge {self.base_name} into it to catch up."
                )
        elif old and not work and (last := self.repository.resolve(self.last_tip_ref)):
            self.repository.archive(old.name, last)
        start, left_behind = self.with_later_commits(record, start)
        self.point(record, work.tip if work else None, start, rename=not (old and work and old.date == date))
        return " ".join(remarks + left_behind) or None

    def with_later_commits(self, record: Branch, onto: str) -> tuple[str, list[str]]:
        """`onto` with what the person has committed to superseded branches, and a remark on what won't go.

        `record` is brought up to date, and not saved.
        """
        objects, remarks = self.repository.objects, []
        for name, then in record.superseded.items():
            now = self.repository.branch_tip(name)
            if not now or now == then:
                continue
            later = objects.log("--cherry-pick", "--right-only", f"{then}...{now}", f"^{self.base()}")
            try:
                for commit, message in later.items():
                    if trailers("Night-Id", message):  # a job's commit, rewritten: it may have been dropped
                        raise Conflict(commit)
                onto, record.superseded[name] = replay(objects, later, onto), now
            except Conflict:
                remarks.append(
                    f"{self.repo.name}: your later commits on {name} do not fit the night's work, and stay "
                    f"there. Cherry-pick them, then delete {name}."
                )
        return onto, remarks

    def point(self, record: Branch, old: str | None, new: str, *, rename: bool = False) -> None:
        """Move the branch from `old` to `new`; under a new name if asked, or if it is checked out."""
        busy = cache(self.repository.checked_out)
        if rename or (old != new and record.name in busy()):
            if old:
                record.superseded[record.name] = old
            record.name = self.claim(f"night/{record.date}", new)
            record.superseded.pop(record.name, None)
        elif old != new:
            if old and not self.repository.objects.contains(new, old):
                self.repository.archive(record.name, old)
            self.repository.move({f"refs/heads/{record.name}": (old, new)})
        self.repository.set_ref(self.last_tip_ref, new)
        self.save(record)
        for name, tip in list(record.superseded.items()):
            if name not in busy() and self.repository.branch_tip(name) in (tip, None):
                self.retire(name, tip)
                del record.superseded[name]
                self.save(record)

    def keep(self, job: Job, commit: str) -> None:
        """Put work that was not accepted on `night/<date>-<key>`, in place of what the job kept before."""
        self.discard_kept(job)
        stem = f"night/{job.date}-{job.key}" + ("-revision" if job.revises else "")
        job.branch, job.commit = self.claim(stem, commit), commit

    def discard_kept(self, job: Job) -> None:
        if job.branch and job.commit and job.branch not in self.repository.checked_out():
            self.retire(job.branch, job.commit)

    def retire(self, name: str, tip: str) -> None:
        """Move a branch of ours under `refs/night/`, unless somebody has since committed to it."""
        if self.repository.branch_tip(name) == tip:
            self.repository.archive(name, tip)
            self.repository.move({f"refs/heads/{name}": (tip, None)})

    def claim(self, stem: str, commit: str) -> str:
        """Point the first free one of `stem`, `stem.2`… at `commit`."""
        objects, taken = self.repository.objects, self.repository.refs("refs/heads/")
        busy = self.repository.checked_out() if stem in taken else set()
        names = itertools.chain([stem], (f"{stem}.{number}" for number in itertools.count(2)))
        # A branch with these very files is ours, from a run that died before it could write that down.
        name = next(
            n
            for n in names
            if n not in taken or (n not in busy and objects.tree(taken[n]) == objects.tree(commit))
        )
        if taken.get(name) != commit:
            if name in taken:
                self.repository.archive(name, taken[name])
            self.repository.move({f"refs/heads/{name}": (taken.get(name), commit)})
        return name


def last_tip_ref(repo: str) -> str:
    """Follows the night branch, so that its work can be found after the person deletes it."""
    return f"refs/night/last-tip/{repo.encode().hex()}"
