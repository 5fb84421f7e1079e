"""Keeping up with the repositories' issues. Where no repository asks for it, this does and loads nothing."""

from datetime import timedelta

from filelock import FileLock
from msgspec.structs import replace

from ops import stamps
from ops.forge.protocol import ForgeError
from ops.notify import notify
from pm import clock
from pm.alerts import alerts, clear_alert, raise_alert
from pm.book.reader import read_book
from pm.book.schema import Book, Charter, Repo
from pm.errors import NightError
from pm.issues import listing as listings
from pm.issues.listing import Listing
from pm.workspace import Workspace

_STAMP, _ALERT = "issues-read", "issues-"
_AT_MOST_EVERY = timedelta(hours=1)


def are_followed(workspace: Workspace, book: Book) -> bool:
    """Or were until now, so that there is something to forget."""
    wanted = any(_is_followed(repo, book) for repo in book.charter.repos)
    return not book.unreadable and (wanted or bool(listings.load(workspace)))


def refresh(workspace: Workspace, book: Book, *, post: bool) -> dict[str, NightError]:
    """Read the issues, and take maintainers' replies as answers. With `post`, ask what is still unasked.

    Returns what went wrong, by repository. What was known of that one stays as it was.
    """
    if not are_followed(workspace, book):
        return {}
    from ops.issues import questions, reading

    repos = [repo for repo in book.charter.repos if _is_followed(repo, book)]
    troubles: dict[str, NightError] = {}
    with FileLock(workspace.private / "issues.lock"):
        stamps.write_time(workspace, _STAMP, clock.now())
        earlier = listings.load(workspace)
        known = {repo.name: earlier.get(repo.name, Listing()) for repo in repos}
        for repo in repos:
            try:
                known[repo.name] = reading.read(workspace, book, repo, known[repo.name])
            except NightError as error:
                known[repo.name] = replace(known[repo.name], trouble=str(error))
                troubles |= {repo.name: error} if repo.issues else {}
        listings.save(workspace, known)
        for repo in (repo for repo in repos if _asks_there(repo) and not known[repo.name].trouble):
            try:
                asked = questions.exchange(workspace, repo, known[repo.name], post=post)
                known[repo.name] = replace(known[repo.name], asked=asked)
                listings.save(workspace, known)
            except NightError as error:
                troubles[repo.name] = error
    for cause in alerts(workspace):
        if cause.startswith(_ALERT) and cause.removeprefix(_ALERT) not in troubles:
            clear_alert(workspace, cause)
    return troubles


def poll(workspace: Workspace, charter: Charter) -> None:
    """At most hourly. A laptop is often offline, so only trouble that will not pass raises an alert."""
    last, now = stamps.read_time(workspace, _STAMP), clock.now()
    if last and last <= now < last + _AT_MOST_EVERY:
        return
    wanted = any(repo.issues for repo in charter.repos) or listings.load(workspace)
    if wanted and not (charter.paused or workspace.stop_file.exists()):
        book = read_book(workspace)
        for repo, error in refresh(workspace, book, post=True).items():
            if not (isinstance(error, ForgeError) and error.trouble in ("down", "limit")):
                alert(workspace, book, repo, error)


def alert(workspace: Workspace, book: Book, repo: str, error: NightError) -> None:
    """It stands until the issues have been read again."""
    if raise_alert(workspace, _ALERT + repo, told(repo, error)):
        notify(workspace, book.charter, f"The issues of {repo} are out of reach", str(error))


def told(repo: str, error: NightError) -> str:
    return f"The issues of {repo} are out of reach. {error}"


def _is_followed(repo: Repo, book: Book) -> bool:
    named = any(order.issue and order.repo == repo.name and order.state == "open" for order in book.orders)
    return bool(repo.issues) or named


def _asks_there(repo: Repo) -> bool:
    """An order's `Issue` alone is no leave to post on it, and nothing is ever posted to Linear."""
    return not repo.linear and (bool(repo.issues) or repo.pull_requests != "off")
