"""What can only be known by trying: the fence, the login, and each repository's setup and check."""

from collections.abc import Iterator

from ops.doctor.line import Diagnosis
from ops.git.repository import Repository
from ops.job.try_repository import try_repository
from ops.night.canary import standalone_canary
from ops.probe import ensure_proved, left_unproved
from ops.recovery.current import reading
from ops.recovery.lock import Busy
from pm import clock, money
from pm.blockers import no_money
from pm.book.schema import AgentName, Charter, Repo
from pm.text import code, one_line, plural
from pm.workspace import Workspace

_FIXES = {
    "setup": "Mend its `setup` in pm/CHARTER.md.",
    "check": "Orders that lean on it are skipped. Make it pass, or mend `check`, `setup` or `carry` "
    "in pm/CHARTER.md.",
}


def fence(workspace: Workspace, charter: Charter, agent: AgentName) -> Iterator[Diagnosis]:
    if fault := ensure_proved(workspace, charter, agent):
        yield Diagnosis("fence", "fail", f"{fault} `night fence probe` shows each attempt.")
    elif rest := left_unproved(agent):
        yield Diagnosis("fence", "warn", f"{rest} Only your administrator can change that.")
    else:
        yield Diagnosis("fence", "ok", f"it holds around {agent}")


def login(workspace: Workspace, charter: Charter) -> Iterator[Diagnosis]:
    current = reading(workspace)
    paused = [each for each in current.blockers() if each.rule == "paused"]
    if held := [*paused, *no_money(money.tightest(current.logbook, charter, clock.tonight()))]:
        yield Diagnosis("login", "skipped", str(held[0]))
        return
    try:
        standalone_canary(workspace)
    except Busy:
        yield Diagnosis("login", "skipped", "A night is running. Try again when it has ended.")
    else:
        yield Diagnosis(
            "login", "ok", f"{charter.agent} answered one tiny turn, which counts towards the caps"
        )


def repository(repo: Repo) -> Iterator[Diagnosis]:
    checkout = Repository(repo.path)
    checkout.require_workable()
    base = repo.base or checkout.default_branch()
    yield Diagnosis(f"repo {repo.name}", "ok", f"{repo.path}, {base} at {checkout.base_commit(base)[:12]}")


def commands(workspace: Workspace, charter: Charter, repo: Repo) -> Iterator[Diagnosis]:
    for trial in try_repository(workspace, charter, repo) if repo.setup or repo.check else ():
        name, command = f"{trial.step} {repo.name}", code(repo.setup if trial.step == "setup" else repo.check)
        if trial.ok and trial.known_red:
            red = plural(trial.known_red, "failing test")
            yield Diagnosis(name, "warn", f"{command} has {red} in a fresh copy. Jobs may break no other.")
        elif trial.step == "remark":
            yield Diagnosis(f"fresh setup {repo.name}", "warn", trial.cause)
        elif trial.ok:
            yield Diagnosis(name, "ok", f"{command} passes in a fresh copy, inside the fence")
        else:
            said = one_line(trial.cause, 600) or "It printed nothing."
            said = f"{command} fails in a fresh copy: {said}" if trial.step != "sandbox" else said
            yield Diagnosis(name, "fail", f"{said} {_FIXES.get(trial.step, '')}".strip())
    if not repo.check:
        fix = "Give it a `check` in pm/CHARTER.md."
        yield Diagnosis(f"check {repo.name}", "warn", f"An order that names no Check ends unchecked. {fix}")
