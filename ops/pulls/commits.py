"""The commits of a pull request's branch. Nothing here pushes.

A branch that holds only what we pushed is made anew. One that anybody else has pushed to is only added to.
"""

import contextlib
import hashlib
import re
from functools import cached_property

from fence.credentials import masked
from ops.branches.landings import carrier, trailers
from ops.branches.night_branch import NightBranch
from ops.git.replay import Conflict, replay
from ops.pulls.context import PullRequests
from pm import choosing
from pm.errors import CannotDo
from pm.pulls.grouping import Group
from pm.pulls.records import Version

_POSITIONS = re.compile(r"^(@@ |index ).*", re.MULTILINE)


class Commits:
    """One group's part of the night branch. `by_hand` takes the person's own commits there too."""

    def __init__(self, prs: PullRequests, group: Group, *, by_hand: bool) -> None:
        work = prs.branch.require_unmerged()
        self._prs, self._work, self._objects, self._by_hand = prs, work, work.objects, by_hand
        self._group, self._jobs = group, [*group.carried, *group.jobs]
        self._commits = work.commits_of(self._jobs)
        if by_hand:
            others = {job.commit for job in prs.branch.pending() if job not in self._jobs}
            self._commits = [commit for commit in work.commits if commit not in others]

    def digest(self, under: str) -> str:
        """The same after a replay on a newer base, so that a quiet night pushes nothing."""
        branch, shown = self._prs.branch, ("-p", "-U0", "--binary", "--no-commit-id")
        parts = [under, *(_added_to_old_branches(branch) if self._by_hand else [])]
        for commit in self._commits:
            patch = self._objects.git("diff-tree", *shown, commit)
            parts += [self._work.commits[commit], _POSITIONS.sub("", patch)]
        return hashlib.sha256(ascii(parts).encode()).hexdigest()

    def on(self, onto: str) -> str:
        work, branch = self._work, self._prs.branch
        try:
            if onto == work.base and self._masked == list(work.commits):
                commit = work.on_base() if work.commits else onto
            else:
                commit = replay(self._objects, self._masked, onto)
        except Conflict as conflict:
            raise CannotDo(
                f"{work.culprit(conflict)} conflicts with {self._prs.remote.base}, or builds on commits "
                "that its pull request would lack.",
                f"Merge {branch.base_name} into {branch.require_record().name}, or push what it builds on; "
                "`night merge --pr` then offers it with your own commits.",
            ) from None
        if self._by_hand:
            commit, remarks = branch.with_later_commits(branch.require_record(), commit)
            for remark in remarks:
                self._prs.tell(remark)
        return commit

    def require_needs_on(self, onto: str) -> None:
        """What it needs may be merged in the person's checkout alone."""
        prs, objects = self._prs, self._objects
        for need in (need for job in self._jobs for need in choosing.needs_of(prs.logbook, job)):
            at = need.merged_in if need.landing == "merged" and need.repo == prs.repo.name else ""
            lacks = at and not objects.missing(at) and not objects.contains(onto, at)
            if lacks and not carrier(need, objects.log(onto, f"^{at}")):
                raise CannotDo(f"It needs {need.key}, which is merged only here.", f"Push {prs.remote.base}.")

    def added_to(self, there: str, before: Version | None, onto: str, commit: str) -> str:
        """Somebody else's tip `there`, with the change from our last push to `commit` on top."""
        objects, author = self._objects, self._prs.branch.repository.author()
        theirs_stay = CannotDo(
            "Somebody else has pushed to its branch, and the new work does not fit their commits.",
            "Merge it as it stands, or take their change in with `night revise` or `night open`.",
        )
        if not before or objects.missing(before.commit, before.onto):
            raise theirs_stay
        # If what it stood on was rewritten, only a merge keeps that out of the pull request's diff.
        merges = not objects.contains(onto, before.onto) and not objects.contains(there, onto)
        old = before.commit if merges else objects.apply(before.onto, before.commit, onto)
        if not old or not (tree := objects.apply(old, commit, there)):
            raise theirs_stay
        if merges:
            message = "Merge the rewritten base of this branch\n"
            return objects.git("commit-tree", tree, "-p", there, "-p", onto, env=author, stdin=message)
        if tree == objects.tree(there):
            return there
        own = objects.log(commit, f"^{onto}")
        changed = [job for job in self._group.jobs if before.jobs.get(job.place.id) != job.uid]
        commits = [found for job in changed if (found := carrier(job, own))]
        if all(job.place.id not in before.jobs for job in changed):
            with contextlib.suppress(Conflict):
                if objects.tree(added := replay(objects, commits, there)) == tree:
                    return added
        return objects.commit(tree, there, _fixup(own[(commits or list(own))[-1]]), author)

    @cached_property
    def _masked(self) -> list[str]:
        """A job's commit quotes its agent, who may have quoted a secret."""
        objects, ours = self._objects, {job.commit for job in self._jobs}

        def mask(commit: str) -> str:
            message = self._work.commits[commit]
            if commit not in ours or (safe := masked(message)) == message:
                return commit
            return objects.commit(
                objects.tree(commit), f"{commit}^", safe, self._prs.branch.repository.author()
            )

        return list(map(mask, self._commits))


def has_own_commits(branch: NightBranch) -> bool:
    """Whether the person has committed to a night branch, and the remote's base still lacks that."""
    work = branch.unmerged(branch.upstream())
    own = work and not all(trailers("Night-Id", message) for message in work.commits.values())
    return bool(own or _added_to_old_branches(branch))


def _added_to_old_branches(branch: NightBranch) -> list[str]:
    old = branch.require_record().superseded.items()
    return [now for name, then in old if (now := branch.repository.branch_tip(name)) and now != then]


def _fixup(message: str) -> str:
    """With the trailers, by which the work is known once it is merged."""
    subject, *rest = message.strip().split("\n\n")
    return "\n\n".join([f"fixup! {subject}", *rest[-1:]]) + "\n"
