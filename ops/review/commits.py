"""Which commits a review is of."""

import re
from dataclasses import dataclass

from ops.git.objects import Objects
from ops.git.repository import NoBase, NoCheckout, Repository
from pm.errors import NightError
from pm.text import code

_FORMS = "Name a range such as `main..feature`, a branch, or one commit."
_DEEPEN = "Fetch more of its history: `git fetch --unshallow`."


@dataclass(frozen=True)
class Commits:
    start: str  # what they are a change to
    end: str
    messages: list[str]  # oldest first

    @property
    def name(self) -> str:
        return f"{self.start[:12]}..{self.end[:12]}"


def find_commits(repository: Repository, objects: Objects, asked: str | None, base: str) -> Commits:
    """`A..B` and `A...B` are what B adds to A. A branch is held against `base`, and a commit stands alone."""
    if asked is not None and ".." in asked:
        old, new = (name or "HEAD" for name in re.split(r"\.\.\.?", asked, maxsplit=1))
        return _between(objects, old, _resolve(repository, old), new, _resolve(repository, new))
    end = _resolve(repository, "HEAD" if asked is None else asked.removesuffix("^!"))
    if asked is None or repository.branch_tip(asked) or asked in repository.refs("refs/remotes/"):
        try:
            base = base or repository.default_branch()
            fork = repository.base_commit(base)
        except (NoBase, NoCheckout) as error:
            raise NightError(error.cause, "Name both ends, as in `origin/main..HEAD`.") from None
        return _between(objects, base, fork, asked or "HEAD", end)
    if parent := repository.resolve(f"{end}^"):
        return Commits(parent, end, list(objects.log(end, f"^{parent}").values()))
    if "\nparent " in objects.git("cat-file", "commit", end).partition("\n\n")[0]:
        raise NightError(f"This clone lacks the parent of {code(asked)}.", _DEEPEN)
    nothing = objects.commit(objects.git("mktree"), None, "Before the first commit")
    return Commits(nothing, end, list(objects.log(end).values()))


def _resolve(repository: Repository, name: str) -> str:
    # Asked first with no `^{commit}`, which a pattern such as `:/text` would take for a part of itself.
    found = repository.git("rev-parse", "-q", "--verify", "--end-of-options", name, ok=(0, 1, 128))
    if commit := re.fullmatch(r"[0-9a-f]+", found) and repository.resolve(found):
        return commit
    shallow = repository.git("rev-parse", "--is-shallow-repository") == "true"
    raise NightError(f"{code(name)} names no commit in {repository.path}.", _DEEPEN if shallow else _FORMS)


def _between(objects: Objects, old_name: str, old: str, new_name: str, new: str) -> Commits:
    if not (start := objects.merge_base(old, new)):
        shallow = (objects.origin / "shallow").exists()
        cause = f"{code(old_name)} and {code(new_name)} share no history."
        raise NightError(cause, _DEEPEN if shallow else _FORMS)
    if start == new:
        raise NightError(f"{code(new_name)} has no commit that {code(old_name)} lacks.", _FORMS)
    return Commits(start, new, list(objects.log(new, f"^{old}").values()))
