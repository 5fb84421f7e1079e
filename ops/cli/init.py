"""`night init`: lay out a workspace, and list repositories in its charter."""

import shlex
from functools import partial
from pathlib import Path

import click

from ops.cli._output import attended, json_option, print_json, say, warn
from ops.cli._search import Search
from ops.setup.layout import charter_so_far, lay_out
from ops.setup.project import Suggestion
from ops.setup.propose import Proposal, propose, propose_new
from pm.book.arithmetic import monthly
from pm.book.charter import read_charter
from pm.book.schema import Charter, Repo
from pm.errors import NightError
from pm.places import nearest
from pm.workspace import Workspace, locate


@click.command()
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(file_okay=False))
@click.option("--repo", "paths", metavar="PATH", multiple=True, help="A repository to work on. Repeatable.")
@click.option("--base", metavar="BRANCH", default="", help="The branch to build on, if not its default one.")
@click.option("--try", "trying", is_flag=True, help="Try its commands inside the fence, without asking.")
@click.option(
    "--business-skills", is_flag=True, help="Add the skills for brand, growth, finance and launching."
)
@json_option
def command(
    folder: str | None, paths: tuple[str, ...], base: str, trying: bool, business_skills: bool, as_json: bool
) -> None:
    """Make a workspace, or add a repository to it.

    DIR is ~/night unless you are in a workspace or name one. No file is ever overwritten.
    With --try, it exits 1 unless each repository that you name has a check that passes and can fail.
    """
    workspace = Workspace(_resolved(folder) if folder else locate())
    asking = attended() and not (as_json or trying)
    if trying and not paths:
        raise NightError("--try needs a repository.", "Give --repo. `night doctor` tries the listed ones.")
    charter = charter_so_far(workspace)
    listed, is_new = charter.repos, not workspace.charter.exists()
    named = list(map(_resolved, paths))
    proposed = propose_new(named, base, listed, warn)
    if asking and not listed and not paths:
        proposed = _ask_for_repository(base)
    start = partial(Search, workspace, charter, show=warn if as_json else say)
    searches = [start(*proposal) for proposal in proposed]
    # What the charter has is tried as it stands, since the person may have mended it.
    again = [
        start(r, [Suggestion(setup=r.setup, check=r.check)]) for r in listed if trying and r.path in named
    ]
    for search in again + searches:
        if asking:
            search.converse()
        elif trying:
            search.prove()
        elif search.suggestions:
            warn(search.untried())
    created = lay_out(workspace, [search.repo for search in searches], business=business_skills)
    charter, problems = read_charter(workspace)
    for problem in problems:
        warn(str(problem))
    if as_json:
        keys = ("name", "path", "base", "setup", "check", "format")
        repos = [
            {key: getattr(each.repo, key) for key in keys} | {"verdict": each.verdict, "tried": each.steps}
            for each in searches
        ]
        print_json(
            {"workspace": workspace.root, "created": created, "added": repos, "caps": monthly(charter)}
        )
    else:
        say(f"{'Made the' if is_new else 'Kept the'} workspace {workspace.root}")
        for search in searches:
            _show(search.repo)
        _show_what_is_next(workspace, charter, has_repos=bool(listed or searches))
    if trying and any(search.verdict != "proved" for search in again + searches):
        raise SystemExit(1)


def _resolved(path: str) -> Path:
    try:
        return Path(path).expanduser().resolve()
    except RuntimeError:
        raise NightError(f"{path} leads nowhere.", "Write the whole path.") from None


def _ask_for_repository(base: str) -> list[Proposal]:
    here = nearest(".", ".git") or "none"
    while (answer := click.prompt("Which repository should it work on?", default=here).strip()) != "none":
        try:
            return [propose(_resolved(answer), base, [], warn)]
        except NightError as error:
            warn(f"{error.cause} Name another, or `none`.")
    return []


def _show(repo: Repo) -> None:
    say(f"Added {repo.name}: {repo.path}, building on {repo.base}")
    say(f"  setup: {repo.setup or 'none'}")
    say(f"  check: {repo.check or 'none, so an order that names no Check ends unchecked'}")
    if repo.format:
        say(f"  format: {repo.format}")


def _show_what_is_next(workspace: Workspace, charter: Charter, has_repos: bool) -> None:
    say(f"\n{monthly(charter)}\nThe caps are in {workspace.charter}\n\nNext:")
    if locate() != workspace.root:
        say(f"  cd {shlex.quote(str(workspace.root))}")
    if not has_repos:
        say("  night init --repo PATH   name a repository to work on")
    say("  night order              write an order")
    say("  night tonight            see what would run, and the most that it could cost")
    say("  night run                work it now")
