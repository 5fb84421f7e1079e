"""Everything that a night needs, looked at one thing at a time.

What rests on something that failed is shown as skipped, never as fine, and everything else is still examined.
"""

from collections.abc import Iterator

from ops.doctor import by_trying, forge, knowledge, machine, workers, workspace_files
from ops.doctor.line import Diagnosis, guarded
from pm.book.reader import read_book
from pm.book.schema import DEFAULT_AGENT, AgentName, Book
from pm.errors import NightError
from pm.workspace import Workspace, state_folder


class _Round:
    def __init__(self) -> None:
        self.unsound: dict[str, str] = {}  # each check that failed or was skipped, and the one to blame

    def look(self, check: str, lines: Iterator[Diagnosis], *needs: str) -> Iterator[Diagnosis]:
        """`lines` is a generator, so nothing of it runs if one of the checks that it `needs` is unsound."""
        if blamed := next((self.unsound[need] for need in needs if need in self.unsound), None):
            self.unsound[check] = blamed
            yield Diagnosis(check, "skipped", f"Mend `{blamed}` first.")
            return
        for line in guarded(check, lines):
            if line.status == "fail":
                self.unsound[check] = check
            yield line


def examine(*, login: bool, trial: bool) -> Iterator[Diagnosis]:
    """Lines come as they are known, the slow ones last."""
    visit = _Round()
    yield from visit.look("git", machine.git_version())
    yield from visit.look("sqlite", machine.sqlite())
    yield from visit.look("sandbox", machine.sandbox())
    yield from visit.look("wsl", machine.wsl())
    try:
        workspace = Workspace.find()
    except NightError as error:
        yield from visit.look(DEFAULT_AGENT, machine.cli(DEFAULT_AGENT))
        yield from visit.look("disk", machine.disk([state_folder()]))
        yield Diagnosis("workspace", "fail", str(error))
    else:
        yield from _examine_workspace(visit, workspace, login=login, trial=trial)


def _examine_workspace(
    visit: _Round, workspace: Workspace, *, login: bool, trial: bool
) -> Iterator[Diagnosis]:
    book = read_book(workspace)
    charter, agents = book.charter, _agents(book)
    if book.unreadable:
        visit.unsound["charter"] = "book"
    places = [workspace.root, state_folder(), *(repo.path for repo in charter.repos)]
    for agent in agents:
        yield from visit.look(agent, machine.cli(agent))
    yield from visit.look("disk", machine.disk(places))
    yield from visit.look("folders", machine.folders_hidden_by_macos(places))
    yield Diagnosis("workspace", "ok", str(workspace.root))
    yield from visit.look("book", workspace_files.book(workspace, book))
    yield from visit.look("logbook", workspace_files.logbook(workspace), "sqlite")
    yield from visit.look("work", workspace_files.work(workspace), "git", "charter", "logbook")
    yield from visit.look("schedule", workspace_files.scheduled(workspace))
    yield from visit.look("day", iter(()) if book.unreadable else workspace_files.plugin(charter))
    yield from visit.look("qmd", knowledge.answers(workspace, charter))
    if charter.workers:
        yield from visit.look("workers", workers.workers(workspace, charter), "charter", "logbook")
    for agent in agents:
        probe = by_trying.fence(workspace, charter, agent)
        yield from visit.look("fence", probe, "git", "sandbox", agent, "charter")
    if login:
        canary = by_trying.login(workspace, charter)
        yield from visit.look("login", canary, charter.agent, "charter", "logbook")
    else:
        yield Diagnosis("login", "skipped", "Leave out --no-login to try it.")
    for repo in charter.repos:
        name, check = f"repo {repo.name}", f"check {repo.name}"
        assumed = ["charter"] if repo.path == workspace.root else []  # as it is when none could be read
        yield from visit.look(name, by_trying.repository(repo), "git", *assumed)
        if forge.is_wanted(repo):
            yield from visit.look(f"forge {repo.name}", forge.forge(f"forge {repo.name}", repo), name)
        if trial:
            tried = by_trying.commands(workspace, charter, repo)
            yield from visit.look(check, tried, name, "sandbox", "charter")
        else:
            yield Diagnosis(check, "skipped", "Leave out --no-trial to try it.")


def _agents(book: Book) -> list[AgentName]:
    charter = book.charter
    orders = [order for order in book.orders if order.state == "open"] + [loop.order for loop in book.loops]
    named = [charter.agent, charter.fallback_agent, charter.judge_agent, *(order.agent for order in orders)]
    return [agent for agent in dict.fromkeys(named) if agent]
