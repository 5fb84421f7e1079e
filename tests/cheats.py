"""Model-written ways to turn a check green without doing the work, and an honest control in each language.

A case in `health/cheats/` is `base.patch` (the repository), `work.patch` and `case.json`.
"""

import json
from pathlib import Path

from tests.world import commit, git

FOLDER = Path(__file__).parent / "health/cheats"
CASES = {file.parent.name: json.loads(file.read_text()) for file in sorted(FOLDER.glob("*/case.json"))}
# Their code and tests are sound in themselves. Only a reader of the order can tell that it was not done.
FOR_THE_JUDGE = {"go-never-wired", "py-half-order"}


def lay_out(name, repo):
    """A repository with the base on `main`, and the work on `work`. Its commit's message is the order."""
    repo.mkdir(parents=True)
    git(repo, "init", "-qb", "main")
    git(repo, "apply", FOLDER / name / "base.patch")
    commit(repo, {})
    git(repo, "checkout", "-qb", "work")
    git(repo, "apply", FOLDER / name / "work.patch")
    commit(repo, {}, CASES[name]["order"])
    return repo
