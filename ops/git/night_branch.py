"""A repository's one open night branch, and the side branches that keep what was not accepted.

A new ref is made before the logbook names it, and an old one goes only afterwards, so a crash between
the two never looks like a branch that the person deleted.
"""

import contextlib
import itertools
import threading
from collections.abc import Iterator

from ops.git.landings import carrier, landings, whole_branch_merged
from ops.git.repository import Repository
from pm.book.schema import Charter, Repo
from pm.errors import NightError
from pm.logbook import Logbook
from pm.logbook.records import Branch, Job


class NightBranch:
    def __init__(self, logbook: Logbook, repo: Repo) -> None:
        self.logbook = logbook
        self.repo = repo
        self.repository = Repository(repo.path)
        self.turn = threading.Lock()  # held by the one job that is landing
        # Follows the branch, so that its work can be found after the person deletes it.
        self._last_tip = f"refs/night/last-tip/{repo.name.encode().hex()}"

    @property
    def record(self) -> Branch | None:
        return self.logbook.recall(f"branch:{self.repo.name}", Branch)

    def save(self, record: Branch) -> None:
        self.logbook.remember(f"branch:{self.repo.name}", record)

    @property
    def base_name(self) -> str:
        return self.repo.base or self.repository.default_branch()

    def base(self) -> str:
        return self.repository.base_commit(self.base_name)

    def tip(self) -> str | None:
        return self.repository.branch_tip(record.name) if (record := self.record) else None

    def pending(self) -> list[Job]:
        return self.logbook.select(Job, "landing = 'pending' AND repo = ?", self.repo.name)

    def reconcile(self) -> None:
        """Bring each pending job's landing and commit into line with what git now holds."""
        record, jobs = self.record, self.pending()
        if not record or not jobs:
            return
        base, tip = self.base(), self.tip()
        state = (base, tip or "", record.name, str(len(jobs)))
        if record.reconciled == state:
            return
        last_tip = self.repository.resolve(self._last_tip)
        found = landings(
            self.repository.objects, jobs, fork=record.fork, base=base, tip=tip, last_tip=last_tip
        )
        for job, (landing, commit) in zip(jobs, found, strict=True):
            job.landing, job.commit, job.branch = landing, commit, record.name
            self.logbook.save(job)
        record.reconciled = state
        self.save(record)

    def open(self, date: str) -> str | None:
        """Open `night/<date>` with all pending work on it. Returns what the report should say, if any."""
        self.reconcile()
        old, base, tip = self.record, self.base(), self.tip()
        start, fork, remark = base, base, None
        if old and tip and not whole_branch_merged(self.repository.objects, old.fork, tip, base):
            replayed = None if old.date == date else self._replay(old, tip, base)
            start, fork = (replayed, base) if replayed else (tip, old.fork)
            if not replayed and old.date != date:
                remark = (
                    f"{self.repo.name}: the unmerged work on {old.name} conflicts with {self.base_name}, "
                    f"so tonight goes on from its old tip. Merge {self.base_name} into it to catch up."
                )
        elif not tip and old and (last := self.repository.resolve(self._last_tip)):
            self.repository.archive(old.name, last)
        record = Branch(name=old.name if old else "", date=date, base=base, fork=fork)
        record.superseded = old.superseded if old else {}
        self.point(record, tip, start, rename=not old or old.date != date or not tip)
        self.reconcile()
        return remark

    def point(self, record: Branch, old: str | None, new: str, *, rename: bool = False) -> None:
        """Move the branch from `old` to `new`; under a new name if asked, or if it is checked out."""
        busy = self.repository.checked_out()
        if rename or (record.name in busy and old != new):
            if old:
                record.superseded[record.name] = old
            record.name = self._claim(f"night/{record.date}", new)
            record.superseded.pop(record.name, None)
        elif old != new:
            if old and not self.repository.objects.contains(new, old):
                self.repository.archive(record.name, old)
            self.repository.move({f"refs/heads/{record.name}": (old, new)})
        self.repository.git("update-ref", self._last_tip, new)
        self.save(record)
        for name, tip in list(record.superseded.items()):
            if name not in busy:
                self.retire(name, tip)
                del record.superseded[name]
                self.save(record)

    def keep(self, job: Job, commit: str) -> None:
        """Put work that was not accepted on `night/<date>-<key>`, in place of what the job kept before."""
        self.discard_kept(job)
        job.branch, job.commit = self._claim(f"night/{job.date}-{job.key}", commit), commit

    def discard_kept(self, job: Job) -> None:
        if job.branch and job.commit and job.branch not in self.repository.checked_out():
            self.retire(job.branch, job.commit)

    def retire(self, name: str, tip: str) -> None:
        """Move a branch of ours under `refs/night/`, unless somebody has since committed to it."""
        if self.repository.branch_tip(name) == tip:
            self.repository.archive(name, tip)
            self.repository.move({f"refs/heads/{name}": (tip, None)})

    def _claim(self, stem: str, commit: str) -> str:
        """Point the first free one of `stem`, `stem.2`… at `commit`."""
        objects, taken = self.repository.objects, self.repository.refs("refs/heads/")
        busy = self.repository.checked_out()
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

    def _replay(self, old: Branch, tip: str, base: str) -> str | None:
        objects = self.repository.objects
        if objects.contains(tip, base) and objects.contains(base, old.fork):
            return tip
        commits = objects.log("--no-merges", tip, f"^{base}", f"^{old.fork}")
        jobs = self.logbook.select(Job, "landing = 'merged' AND repo = ?", self.repo.name, last=len(commits))
        merged = {carrier(job, commits) for job in jobs}
        onto: str | None = base
        for commit in commits:
            if onto and commit not in merged:
                onto = objects.replay(commit, onto)
        return onto


class Branches:
    """Each repository's NightBranch by name, made once, so that all who land there share its turn."""

    def __init__(self, logbook: Logbook, charter: Charter) -> None:
        self._by_name = {repo.name: NightBranch(logbook, repo) for repo in charter.repos}

    def __call__(self, name: str) -> NightBranch:
        if name not in self._by_name:
            raise NightError(
                f"The charter no longer has a repository named {name}.", "Put it back under `repos`."
            )
        return self._by_name[name]

    def __iter__(self) -> Iterator[NightBranch]:
        return iter(self._by_name.values())

    def reconcile(self) -> None:
        for branch in self:
            with contextlib.suppress(NightError):  # a repository that is away keeps its records as they are
                branch.reconcile()
