"""Finds, among suggestions, a check that passes on the base and fails when a source file is broken."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from msgspec.structs import replace

from ops.job.try_repository import Step, Trial, trial
from ops.sandbox.command import sandbox_fault
from ops.setup.project import Suggestion
from ops.setup.sources import sources
from pm.book.schema import Charter, Repo
from pm.job import NotAccepted
from pm.workspace import Workspace

_MOST_SETUPS = 4
_MOST_CHECKS = 4  # after each setup
_MOST_FILES = 3  # to break: the tests need not load every one

# The best first. "green": the check passes, but was not seen to fail.
Verdict = Literal["proved", "green", "red", "no-setup"]


@dataclass(frozen=True)
class Proof:
    repo: Repo  # with the commands that came furthest
    verdict: Verdict
    known_red: int = 0


def prove(
    workspace: Workspace,
    charter: Charter,
    repo: Repo,
    suggestions: Sequence[Suggestion],
    tell: Callable[[Step], None],
) -> Proof:
    """The first that is proved; failing that, the first of those that came furthest."""
    proofs = [Proof(replace(repo, setup=suggestions[0].setup, check=suggestions[0].check), "no-setup")]
    if fault := sandbox_fault():
        tell(Step("sandbox", False, cause=fault))
        return proofs[0]
    for setup in list(dict.fromkeys(each.setup for each in suggestions))[:_MOST_SETUPS]:
        with trial(workspace, charter, replace(repo, setup=setup)) as tried:
            ready = tried.set_up()
            if setup or not ready.ok:
                tell(ready)
            alike = [each for each in suggestions if each.setup == setup][:_MOST_CHECKS]
            for each in alike if ready.ok else ():
                if each is not alike[0]:
                    tried.set_up()
                try:
                    proofs.append(_prove(tried, replace(repo, setup=setup, check=each.check), each, tell))
                except NotAccepted as stop:
                    tell(Step("setup", False, setup, stop.detail))
                if proofs[-1].verdict == "proved" and not proofs[-1].known_red:
                    break
        if any(proof.verdict == "proved" for proof in proofs):
            break
    return min(proofs, key=lambda proof: (get_args(Verdict).index(proof.verdict), proof.known_red))


def _prove(tried: Trial, repo: Repo, suggestion: Suggestion, tell: Callable[[Step], None]) -> Proof:
    def holds(step: Step) -> bool:
        tell(step)
        return step.ok

    if not (repo.check and holds(base := tried.check(repo.check))):
        return Proof(repo, "red")
    # After failing tests, a lint step would never be reached.
    lints = [each for each in suggestion.lints if not base.known_red and holds(tried.run("lint", each))]
    format = next((command for command in suggestion.formats if holds(tried.run("format", command))), "")
    whole = replace(repo, check=" && ".join([repo.check, *lints]), format=format or repo.format)
    if not (again := tried.check_again(whole.check)).ok:
        tell(again)
        return Proof(repo, "red")
    # The tests alone must notice: any linter would.
    files = sources(tried.copy.objects, tried.copy.base)[:_MOST_FILES]
    can_fail = any(holds(tried.break_file(path, repo.check)) for path in files)
    for remark in tried.remarks():
        tell(remark)
    return Proof(whole, "proved" if can_fail else "green", base.known_red)
