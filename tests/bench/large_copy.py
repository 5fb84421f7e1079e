"""Making a job's copy of a 50,000-file repository, against `git worktree add`. On tmpfs, if any."""

import itertools
import math
import random
import shutil
import statistics
import tempfile
from functools import partial
from pathlib import Path

from ops.git.repository import Repository
from ops.job.local import LocalCopy
from pm.book.schema import Charter, Repo
from pm.workspace import Workspace
from tests.bench.measure import Figure, seconds
from tests.world import git, make_repo


def figures(scratch):
    with tempfile.TemporaryDirectory(dir="/dev/shm" if Path("/dev/shm").is_dir() else scratch) as name:
        folder, chance = Path(name), random.Random(50)
        words = [chance.randbytes(4).hex() for _ in range(2000)]
        places = itertools.product(range(500), range(100))
        repo = make_repo(
            folder / "repo", {f"d{d}/f{f}.txt": " ".join(chance.choices(words, k=30)) * 4 for d, f in places}
        )
        git(repo, "gc", "-q", "--prune=now")
        base = git(repo, "rev-parse", "HEAD")
        copy = LocalCopy(
            workspace=Workspace(folder),
            charter=Charter(),
            repo=Repo(name="app", path=repo),
            objects=Repository(repo).objects,
            base=base,
            folder=folder / "job",
            logs=folder / "logs",
        )

        def make(untouched):
            copy.build(base)
            copy.untouched &= untouched
            copy.hand_over("job", base)

        plain, used, theirs = [], [], []
        for _ in range(5):
            for times in (plain, used):
                times.append(seconds(partial(make, untouched=times is plain)))
                copy.remove()
            theirs.append(seconds(lambda: git(repo, "worktree", "add", "-qf", "--detach", folder / "tree")))
            shutil.rmtree(folder / "tree")
    plain, used, theirs = map(statistics.median, (plain, used, theirs))
    return [
        Figure("a copy of 50,000 files, to `git worktree add`", plain, theirs, limit=1.2),
        Figure("with the search for what a setup or check changed in it", used, theirs, limit=math.inf),
    ]
