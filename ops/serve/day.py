"""The day's page and its buttons. They exist only with `--terminals`."""

import secrets

from ops.day import remote, terminals, worktrees
from ops.day.remote import Remote
from ops.job.recheck import Tell
from ops.serve.actions import Action, Form, Result, Stale
from ops.serve.pages import Asked, Page
from pm.book.charter import trusted_charter
from pm.book.reader import read_book
from pm.errors import CannotDo
from pm.workspace import Workspace


def grid(asked: Asked) -> Page:
    charter, found = read_book(asked.workspace).charter, remote.remotes(asked.workspace)
    return "day.html", {
        "remotes": found,
        "accounts": {each.terminal.pid: each.place(charter).accounts(charter) for each in found},
        "repos": [repo.name for repo in charter.repos],
        "unused": [each for each in worktrees.worktrees(asked.workspace, charter) if not each.is_in_use],
        "keys": terminals.KEYS,
        "seen_of": remote.seen_of,
        "once": secrets.token_hex(8),
    }


def _remote(workspace: Workspace, form: Form) -> Remote:
    for each in remote.remotes(workspace):
        if f"{each.terminal.pid} {each.terminal.began}" == form["terminal"]:
            return each
    raise CannotDo("That conversation has ended.")


def _type(workspace: Workspace, form: Form, tell: Tell) -> Result:
    (found := _remote(workspace, form)).type(form["text"])
    return Result(f"Typed into {found.name}.")


def _key(workspace: Workspace, form: Form, tell: Tell) -> Result:
    (found := _remote(workspace, form)).press(form["key"], form["seen"])
    return Result(f"Pressed {form['key']} in {found.name}.")


def _allow(workspace: Workspace, form: Form, tell: Tell) -> Result:
    """A typed answer counts instead of a chosen one, or beside those of a choice of several."""
    found, answers = _remote(workspace, form), []
    question = found.question(form["question"])
    for number, choice in enumerate(question.choices):
        chosen = [
            each.label for n, each in enumerate(choice.options) if str(n) in form[f"chosen-{number}"].split()
        ]
        typed = form[f"typed-{number}"].strip()
        answers.append(
            ", ".join(filter(None, [*(chosen if choice.multi_select or not typed else ()), typed]))
        )
    found.allow(question, answers)
    return Result(f"{found.name} has your answer.")


def _deny(workspace: Workspace, form: Form, tell: Tell) -> Result:
    found = _remote(workspace, form)
    found.deny(found.question(form["question"]), form["text"].strip())
    return Result(f"{found.name} has your answer.")


def _move(workspace: Workspace, form: Form, tell: Tell) -> Result:
    (found := _remote(workspace, form)).move(trusted_charter(workspace), form["account"])
    return Result(f"{found.name} moves to {form['account']} once it is between turns.")


def _start(workspace: Workspace, form: Form, tell: Tell) -> Result:
    charter = trusted_charter(workspace)
    if not (repo := next((each for each in charter.repos if each.name == form["repo"]), None)):
        raise Stale
    worktree = worktrees.start(workspace, charter, repo, form["name"])
    return Result(f"Started in {worktree.folder}, on {worktree.branch}.")


def _remove(workspace: Workspace, form: Form, tell: Tell) -> Result:
    for each in worktrees.worktrees(workspace, trusted_charter(workspace)):
        if (each.repo.name, each.name) == (form["repo"], form["name"]):
            fate = "was merged, and is gone too" if worktrees.remove(each) else "is kept, as it is not merged"
            return Result(f"The worktree {each.name} is removed. {each.branch} {fate}.")
    raise Stale


ACTIONS: dict[str, Action] = {
    "type": _type,
    "key": _key,
    "allow": _allow,
    "deny": _deny,
    "move": _move,
    "start": _start,
    "remove": _remove,
}
