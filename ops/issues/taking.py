"""`night order --issue N`: one issue as an order of the book, with its text as it stands now."""

from dataclasses import dataclass
from typing import Any

from graph import checklist
from ops.forge.connect import connect_tracker
from ops.issues.reading import number_of, with_its_context
from pm import prompts
from pm.book.add_order import USUAL
from pm.book.reader import read_book
from pm.book.repos import repo_named
from pm.book.source import Source, first_error
from pm.errors import NightError
from pm.forge import Issue
from pm.issues.fields import fields_in
from pm.issues.listing import Seen
from pm.issues.orders import as_quoted
from pm.issues.text import harmless_title, visible
from pm.text import code, fenced, one_line
from pm.workspace import Workspace


@dataclass(frozen=True)
class Taken:
    title: str
    fields: dict[str, Any]
    notes: str
    warnings: list[str]


def take(workspace: Workspace, ref: str, repo_name: str) -> Taken:
    """It needs no label, since the person is asking."""
    book = read_book(workspace)
    repo = repo_named(book.charter, repo_name)
    tracker = connect_tracker(repo, workspace)
    if not (number := int(ref[1:]) if ref.startswith("#") else number_of(repo, ref)):
        raise NightError(f"{ref} is not an issue of {repo.name}.", "Give its number, or set `linear`.")
    issue = tracker.issue(number)
    if not issue.open:
        raise NightError(f"{issue.ref} is closed.", "Reopen it, or write the order yourself.")
    orders = (*book.orders, *(each.order for each in book.issues if each.order.key not in book.held))
    keys = {o.issue: o.key for o in orders if o.repo == repo.name and o.state == "open"}
    if issue.ref in keys:
        fix = "Edit that one. If it comes from the label, take the label off first."
        raise NightError(f"{issue.ref} is the order {keys[issue.ref]} already.", fix)
    seen = with_its_context(tracker, repo, Seen(issue=issue))
    text, source = visible(issue.body), Source(issue.ref)
    fields = fields_in(text, book.charter, source, by_stranger=seen.by_stranger)
    if fault := first_error(source.problems):
        raise NightError(f"In {issue.ref}, {fault}")
    fields = {name: " ".join(v.split()) if name in USUAL else v for name, v in fields.items()}
    fields |= {"issue": issue.ref, "definition_of_done": as_quoted(issue.ref)}
    if needs := tuple(keys[each] for each in seen.blockers if each in keys):
        fields["needs"] = needs
    whose = (
        prompts.render("strangers").strip() if seen.by_stranger else "The issue, which a maintainer wrote:"
    )
    language = "text" if seen.by_stranger else "markdown"  # what a `text` block asks for excuses no warning
    quoted = [whose, fenced(f"{one_line(visible(issue.title))}\n\n{text}", language)]
    quoted += [f"A maintainer's comment on it:\n\n{fenced(each, 'markdown')}" for each in seen.discussion]
    notes = "\n\n".join(quoted)
    warnings = [f"In {issue.ref}, {problem.message}" for problem in source.problems]
    warnings += [f"It is blocked by {each}, which is no order." for each in seen.blockers if each not in keys]
    warnings += ["A stranger wrote it: read what the order quotes."] if seen.by_stranger else []
    return Taken(_title(issue), USUAL | fields, notes, warnings)


def _title(issue: Issue) -> str:
    """In backticks if the book would read more into it, as into `(needs: …)`."""
    title = harmless_title(issue.title) or f"Issue {issue.number}"
    read = checklist.read(f"- [ ] N-1 {title}").entries[0]
    return title if read.title == title and not read.edges else code(title)
