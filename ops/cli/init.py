"""`night init`: lay out a workspace, and list repositories in its charter."""

import shlex
import textwrap
from pathlib import Path

import click
from msgspec.structs import replace

from ops.cli._output import attended, json_option, print_json, say, warn
from ops.setup.layout import lay_out, listed_repos
from ops.setup.propose import propose, propose_new
from pm.book.arithmetic import monthly
from pm.book.charter import read_charter
from pm.book.schema import Charter, Repo
from pm.errors import NightError
from pm.text import plural, printable
from pm.workspace import Workspace, locate

_TAIL_LINES = 15
_IF_IT_FAILS = {
    "sandbox": "No night runs until the sandbox works.",
    "setup": "No job can start there until it passes. Mend `setup` in pm/CHARTER.md.",
    "check": "Orders are skipped while it fails in this way. Mend it, or `check` in pm/CHARTER.md.",
}


@click.command()
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(file_okay=False))
@click.option("--repo", "paths", metavar="PATH", multiple=True, help="A repository to work on. Repeatable.")
@click.option("--base", metavar="BRANCH", default="", help="The branch to build on, if not its default one.")
@json_option
def command(folder: str | None, paths: tuple[str, ...], base: str, as_json: bool) -> None:
    """Make a workspace, or add a repository to it.

    DIR is ~/night unless you are in a workspace or name one. No file is ever overwritten.
    """
    workspace = Workspace(_resolved(folder) if folder else locate())
    asking = attended() and not as_json
    listed = listed_repos(workspace)
    proposed = propose_new(list(map(_resolved, paths)), base, listed, warn)
    if asking and not listed and not paths:
        proposed = _ask_for_repository(base)
    added = [_confirmed(repo, source) if asking else repo for repo, source in proposed]
    created = lay_out(workspace, added)
    charter, problems = read_charter(workspace)
    for problem in problems:
        warn(str(problem))
    for repo, source in proposed if not asking else ():
        if source:
            warn(f"{repo.name}: {source} suggested its setup and check, which were not tried.")
    if as_json:
        repos = [
            {key: getattr(repo, key) for key in ("name", "path", "base", "setup", "check")} for repo in added
        ]
        print_json(
            {"workspace": workspace.root, "created": created, "added": repos, "caps": monthly(charter)}
        )
        return
    say(f"{'Made the' if workspace.charter in created else 'Kept the'} workspace {workspace.root}")
    for repo in added:
        _show(repo)
        has_commands = repo.setup or repo.check
        if asking and has_commands and click.confirm("  Try them inside the fence now?", default=True):
            _try(workspace, charter, repo)
    _show_what_is_next(workspace, charter, has_repos=bool(listed or added))


def _resolved(path: str) -> Path:
    try:
        return Path(path).expanduser().resolve()
    except RuntimeError:
        raise NightError(f"{path} leads nowhere.", "Write the whole path.") from None


def _ask_for_repository(base: str) -> list[tuple[Repo, str]]:
    here = next(
        (str(folder) for folder in (Path.cwd(), *Path.cwd().parents) if (folder / ".git").exists()), "none"
    )
    while (answer := click.prompt("Which repository should it work on?", default=here).strip()) != "none":
        try:
            return [propose(_resolved(answer), base, [])]
        except NightError as error:
            warn(f"{error.cause} Name another, or `none`.")
    return []


def _confirmed(repo: Repo, source: str) -> Repo:
    say(
        f"{repo.name}: " + (f"{source} suggests these. Enter accepts one." if source else "nothing to go by.")
    )
    setup = _ask_for_command("Setup, to ready a fresh copy", repo.setup)
    return replace(repo, setup=setup, check=_ask_for_command("Check, to tell that a job is done", repo.check))


def _ask_for_command(question: str, suggested: str) -> str:
    answer: str = click.prompt(f"  {question}", default=printable(suggested) or "none").strip()
    return "" if answer == "none" else answer


def _show(repo: Repo) -> None:
    say(f"Added {repo.name}: {repo.path}, building on {repo.base}")
    say(f"  setup: {repo.setup or 'none'}")
    say(f"  check: {repo.check or 'none, so an order that names no Check ends unchecked'}")


def _try(workspace: Workspace, charter: Charter, repo: Repo) -> None:
    from ops.job.try_repository import try_repository

    for trial in try_repository(workspace, charter, repo):
        say(f"  {trial.step} {'passed' if trial.ok else 'failed'}")
        if trial.known_red:
            say(f"    but for {plural(trial.known_red, 'failing test')}. Jobs may break no other.")
        if not trial.ok:
            say(textwrap.indent("\n".join(trial.tail.splitlines()[-_TAIL_LINES:]), "    "))
            say(f"  {_IF_IT_FAILS[trial.step]}")


def _show_what_is_next(workspace: Workspace, charter: Charter, has_repos: bool) -> None:
    say(f"\n{monthly(charter)}\nThe caps are in {workspace.charter}\n\nNext:")
    if locate() != workspace.root:
        say(f"  cd {shlex.quote(str(workspace.root))}")
    if not has_repos:
        say("  night init --repo PATH   name a repository to work on")
    say("  night order              write an order")
    say("  night tonight            see what would run, and the most that it could cost")
    say("  night run                work it now")
