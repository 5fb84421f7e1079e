"""Trying a repository's setup and check in a fresh copy inside the fence, as a night would."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from ops.git.repository import Repository
from ops.job.checking import as_baseline
from ops.job.copy import Copy
from ops.sandbox.command import sandbox_fault
from pm.book.schema import Charter, Repo
from pm.job import Check, NotAccepted
from pm.workspace import Workspace


@dataclass(frozen=True)
class Step:
    step: str  # "sandbox", "setup" or "check"
    ok: bool
    tail: str = ""
    known_red: int = 0  # tests that fail, for which no job would be skipped


def try_repository(workspace: Workspace, charter: Charter, repo: Repo) -> list[Step]:
    if fault := sandbox_fault():
        return [Step("sandbox", False, fault)]
    repository = Repository(repo.path)
    base = repository.base_commit(repo.base or repository.default_branch())
    workspace.copies.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="trial-", dir=workspace.copies) as scratch:
        copy = Copy(
            workspace=workspace,
            charter=charter,
            repo=repo,
            objects=repository.objects,
            base=base,
            folder=Path(scratch, "job"),
            logs=Path(scratch, "logs"),
        )
        try:
            copy.build(base)
            checked = as_baseline(copy, copy.check([Check(repo.check)], base)) if repo.check else None
        except NotAccepted as stop:
            return [Step("setup", False, stop.detail)]
    steps = [Step("setup", True)] if repo.setup else []
    return (
        [*steps, Step("check", checked.passed, checked.tail, checked.known_red_count)] if checked else steps
    )
