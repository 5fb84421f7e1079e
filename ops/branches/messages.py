"""Commits as one repository wants them: its style of message, a sign-off, a signature."""

import json
import re
from functools import cached_property

from fence.credentials import masked
from ops.git import signing
from ops.git.repository import Repository
from pm import commit_message
from pm.book.schema import Repo
from pm.commit_message import Style
from pm.job import Job

_SUBJECTS = 20
_LINTER = re.compile(r"\.commitlintrc(\.\w+)?|commitlint\.config\.\w+")
_RULES = re.compile(r"(\.github/|docs/)?(contributing(\.\w+)?|\.gitmessage(\.txt)?)", re.IGNORECASE)


class Messages:
    def __init__(self, repo: Repo, repository: Repository, base: str) -> None:
        self._repo, self._repository, self._base = repo, repository, base

    @cached_property
    def style(self) -> Style:
        """Read from the base, so that no job sets the rules for its own commit."""
        objects, base = self._repository.objects, self._base
        by_people = ("--no-merges", "--invert-grep", "--grep=^Night-Id: ", r"--grep=\[bot\]")
        recent = objects.git("rev-list", f"--max-count={10 * _SUBJECTS}", base)
        log = objects.git("log", "--no-walk", "--stdin", *by_people, "--format=%s", stdin=recent)
        paths = objects.git("ls-tree", "--name-only", base, ".", ".github/", "docs/").split("\n")
        rules = [path for path in paths if _LINTER.fullmatch(path) or _RULES.fullmatch(path)]
        linter = [self._read(path) for path in rules if _LINTER.fullmatch(path)]
        linter += [_linter_in(self._read("package.json"))] if "package.json" in paths else []
        team = self._repo.linear.team if self._repo.linear else ""
        subjects = [subject for subject in log.split("\n") if subject][:_SUBJECTS]
        return commit_message.style_of(subjects, rules, "\n".join(linter), team)

    def of(self, job: Job, remark: str = "") -> str:
        written = masked(commit_message.draft(job))
        return self.signed_off(commit_message.compose(job, written, self.style, remark))

    def own(self, subject: str, body: str) -> str:
        """For a commit that is the runner's and no job's."""
        return self.signed_off(f"{commit_message.subject_line(subject, self.style)}\n\n{body}\n")

    def signed_off(self, message: str) -> str:
        return commit_message.with_trailers(message, self._sign_off) if self._sign_off else message

    def sealed(self, commit: str, *since: str) -> str:
        """`commit`, with what lies after `since` signed off and signed where the person's git asks for that.

        It may ask for a passphrase, so only attended commands call it.
        """

        def reworded(message: str) -> str:
            return (
                message if commit_message.editable(message) == message.strip() else self.signed_off(message)
            )

        sign = self._repository.is_set("commit.gpgSign")
        if not (sign or self._sign_off):
            return commit
        return signing.remade(self._repository, commit, since, reworded, sign=sign)

    @cached_property
    def _sign_off(self) -> str:
        if not (self._repo.sign_off or self._repository.is_set("format.signOff")):
            return ""
        return "Signed-off-by: {GIT_AUTHOR_NAME} <{GIT_AUTHOR_EMAIL}>".format_map(self._repository.author())

    def _read(self, path: str) -> str:
        return self._repository.objects.read(f"{self._base}:{path}").decode("utf-8-sig", errors="replace")


def _linter_in(package: str) -> str:
    try:
        return json.dumps(json.loads(package)["commitlint"])
    except (ValueError, TypeError, KeyError):
        return ""
