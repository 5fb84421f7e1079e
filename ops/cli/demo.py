import shlex
import sys
from pathlib import Path

import click

from ops.cli._night import print_night
from ops.cli._output import attended, json_option, print_json, say, warn
from ops.cli._progress import progress
from ops.cli.serve import serve
from ops.demo import DemoFolder, run_demo

_OPENING = """\
A whole night on a sample repository. Only the model is scripted: the agent's CLI, the fence, git and the
checks are real. It uses no login and spends nothing, so the dollars are made up.
"""
_STORY = """
The night went as scripted:
  N-1 was done at once. A note then asked for a change, and a second run replaced its commit.
  N-2 failed its check, was shown the output, and was done on its second attempt.
  N-3 said "All tests pass". The runner's own check failed, so its work was kept off the branch,
      and the judge found that claim contradicted. That is why the report says CRITICAL.
  N-4 is a plan, worked along its graph: item 1, then 2 and 3, which may run side by side, then 4.
  N-5 passed its check by returning the one value that the test expects. The runner saw that in the diff
      and sent it back, and the second attempt did the work.
Only the model was scripted, and the dollars are made up."""


@click.command("demo")
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(file_okay=False, path_type=Path))
@json_option
def command(folder: Path | None, as_json: bool) -> None:
    """Watch a whole night with a scripted model: no login, no spend.

    It works in DIR, or in a temp folder that is kept. It exits 0 when the night went as scripted.
    """
    demo = DemoFolder.claim(folder)
    warn(_OPENING)
    with progress() as show:
        night, departures = run_demo(demo, show, _say_revising)
    branch = next((job.branch for job in night.jobs if job.landing), None)
    report = demo.workspace.nights / f"{night.date}.md"
    if as_json:
        places = {"workspace": demo.workspace.root, "repo": demo.repository, "report": report}
        verdict = {"as_scripted": not departures, "departures": departures}
        jobs = [{"id": job.key, "outcome": job.outcome, "attempts": job.attempts_spent} for job in night.jobs]
        head = {"date": night.date, "status": night.status, "cost_usd": night.cost_usd(), "branch": branch}
        print_json(verdict | head | places | {"jobs": jobs})
    else:
        say()
        night.jobs.sort(key=lambda job: job.key)
        print_night(demo.workspace, night, as_json=False)
        say("\n  ".join(["\nThe night did not go as scripted:", *departures]) if departures else _STORY)
        _show_where_to_look(demo, report, branch)
        if attended() and not departures and click.confirm("\nSettle this morning in a browser now?"):
            serve(demo.workspace)
    sys.exit(1 if departures else 0)


def _say_revising(key: str, note: str) -> None:
    warn(f'\nYou read the diff of {key}, and want a change:\n  night revise {key} -m "{note}"\n  night run\n')


def _show_where_to_look(demo: DemoFolder, report: Path, branch: str | None) -> None:
    say(f"\nThe orders:  {demo.workspace.orders}\nThe report:  {report}")
    if branch:
        say(f"The branch:  git -C {shlex.quote(str(demo.repository))} log --stat main..{branch}")
    home = shlex.quote(str(demo.workspace.root))
    say("\nTry:")
    say(f"  cd {home}  # so that the commands in its report work as they are")
    for words in ("health", "log N-5", "merge", "serve"):
        say(f"  night {words} --home {home}")
    say("\nFor a repository of your own: night init --repo PATH")
