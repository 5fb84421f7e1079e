"""A night's dealings with issues. A forge in trouble is reported, and stops none of the book's own orders."""

from ops import issues
from ops.night.context import Night
from pm.book.reader import read_book
from pm.history import reconcile_with_book
from pm.job import Job


def read_issues(night: Night) -> None:
    """Before the agenda is drawn up."""
    if issues.are_followed(night.workspace, night.book):
        _refresh(night)
        night.book = read_book(night.workspace)
        vars(night).pop("listed", None)
        if not night.book.unknown:
            reconcile_with_book(night.logbook, night.tasks)


def ask_on_issues(night: Night) -> None:
    """Once the night's questions have been written up. After a stop, the next poll or night asks."""
    blocked = night.logbook.find(Job, date=night.date, outcome="blocked")
    if any(job.issue for job in blocked) and not night.blockers(under_way=True):
        _refresh(night)


def _refresh(night: Night) -> None:
    for repo, error in issues.refresh(night.workspace, night.book, post=not night.run.probe).items():
        night.log(issues.told(repo, error))
        issues.alert(night.workspace, night.book, repo, error)
