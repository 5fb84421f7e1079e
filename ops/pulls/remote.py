"""The git side of a forge. It logs in as the person's git does, and writes no ref outside `refs/night/`."""

from functools import cached_property

from ops.forge.protocol import Place
from ops.git.command import GitError, git
from ops.git.repository import FETCH_ALONE, Repository
from pm.errors import CannotDo

_PATIENCE = 300  # seconds
_UNTRACKED = "night-orders"  # a remote for one command, so that git notes nothing under `refs/remotes/`


class Unreachable(CannotDo):
    pass


class Remote:
    def __init__(self, repository: Repository, place: Place, base: str) -> None:
        self._repository, self._place = repository, place
        self.base = base if repository.branch_tip(base) else base.removeprefix(f"{place.remote}/")

    @cached_property
    def base_commit(self) -> str:
        """The base as the forge has it now."""
        return self._fetch(self._place.remote, self.base, f"refs/night/forge/base/{self.base}")

    @cached_property
    def heads(self) -> dict[str, str]:
        """The tip of each `night/*` branch where we push."""
        rows = self._read("ls-remote", "--", _UNTRACKED, "refs/heads/night/*").splitlines()
        return {ref.removeprefix("refs/heads/"): tip for tip, ref in map(str.split, rows)}

    def tip(self, head: str) -> str:
        """Fetched, if somebody else has made it. Empty if there is no such branch."""
        if self._repository.objects.missing(self.heads.get(head)):
            self.heads[head] = self._fetch(_UNTRACKED, head, f"refs/night/forge/theirs/{head}")
        return self.heads.get(head, "")

    def push(self, head: str, old: str, new: str) -> None:
        """Refused if the branch is no longer at `old`."""
        assert head.startswith("night/"), "nothing else is ever pushed"
        ref, alone = f"refs/heads/{head}", ("--no-follow-tags", "--recurse-submodules=no")
        try:
            self._git(
                "push", "-q", *alone, f"--force-with-lease={ref}:{old}", "--", _UNTRACKED, f"{new}:{ref}"
            )
        except GitError as error:
            fix = f"See that `git push {self._place.push_remote}` works there with no prompt."
            raise CannotDo(f"{head} could not be pushed: {_sentence(error)}", fix) from None
        self.heads[head] = new

    def _fetch(self, remote: str, branch: str, into: str) -> str:
        self._read("fetch", "-q", *FETCH_ALONE, "--", remote, f"+refs/heads/{branch}:{into}")
        return self._repository.git("rev-parse", into)

    def _read(self, *args: str) -> str:
        try:
            return self._git(*args)
        except GitError as error:
            fix = (
                f"See that `git fetch {self._place.remote}` works in {self._repository.path} with no prompt."
            )
            raise Unreachable(_sentence(error), fix) from None

    def _git(self, *args: str) -> str:
        url = self._repository.git("remote", "get-url", "--push", "--", self._place.push_remote)
        # Not as an argument, which other users can see: it may hold a password.
        setting = {"COUNT": "1", "KEY_0": f"remote.{_UNTRACKED}.url", "VALUE_0": url}
        env = {f"GIT_CONFIG_{name}": value for name, value in setting.items()}
        return git(*args, cwd=self._repository.path, env=env, timeout=_PATIENCE)


def _sentence(error: GitError) -> str:
    return " ".join(error.cause.split()).rstrip(".") + "."
