import contextlib
import json

import pytest

from tests.world import commit, git


class Hub:
    """GitHub's emulator has no git. This joins it to the bare `origin`, where a push costs little."""

    def __init__(self, github, world, folder):
        self.github, self.front, self._tips, self._merges = github, github.front, {}, {}
        github.adopt(world)
        self.bare, self.clone = github.remote(), folder / "colleague"
        git(folder, "clone", "-qb", "main", self.bare, self.clone)
        self.front.on(r"/pulls(/\d+)?$", self.with_real_commits)
        self.front.on("/check-runs$", lambda *_: (200, {"total_count": 0, "check_runs": []}, {}))

    def __getattr__(self, name):
        return getattr(self.github, name)

    def with_real_commits(self, call, forward):
        status, body, headers = forward()
        found = json.loads(body)
        for pull in [] if status >= 300 else found if isinstance(found, list) else [found]:
            with contextlib.suppress(AssertionError):  # its branch is deleted
                self._tips[pull["number"]] = self.tip(pull["head"]["ref"])
            pull["head"]["sha"] = self._tips.get(pull["number"], "")
            pull["merge_commit_sha"] = self._merges.get(pull["number"])
        return status, found, headers

    def pull(self, number):
        return self.api("GET", f"pulls/{number}")

    def pulls(self):
        return sorted(self.api("GET", "pulls?state=all"), key=lambda pull: pull["number"])

    def head(self, number):
        return self.pull(number)["head"]["ref"]

    def tip(self, branch):
        return git(self.bare, "rev-parse", "--verify", f"refs/heads/{branch}")

    def files(self, number):
        """Those that its diff shows."""
        pull = self.pull(number)
        return git(self.bare, "diff", "--name-only", f"{pull['base']['ref']}...{pull['head']['ref']}").split()

    def add(self, branch, files):
        """A colleague's commit."""
        self._switch(branch)
        made = commit(self.clone, files, "A colleague's work")
        git(self.clone, "push", "-q", "origin", branch)
        return made

    def squash(self, number, **edits):
        """With a message that has lost the trailers."""
        pull = self.pull(number)
        self._switch(pull["base"]["ref"])
        git(self.clone, "merge", "-q", "--squash", f"origin/{pull['head']['ref']}")
        self._merges[number] = commit(self.clone, edits, f"Squashed (#{number})")
        git(self.clone, "push", "-q", "origin", pull["base"]["ref"], f":{pull['head']['ref']}")
        self.merge(number)

    def writes(self):
        return [str(call) for call in self.front.calls if call.method != "GET"]

    def _switch(self, branch):
        git(self.clone, "fetch", "-q")
        git(self.clone, "switch", "-qC", branch, f"origin/{branch}")


@pytest.fixture
def hub(github, world, tmp_path):
    return Hub(github, world, tmp_path)
