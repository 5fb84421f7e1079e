"""`night review`: what a night would hold against any commits."""

import sys
from pathlib import Path

import click

from health.desk.verdict import EXIT_CODES
from ops.cli._output import json_option, print_json, say, say_findings, warn
from ops.review import review
from pm.text import plural


@click.command()
@click.argument("commits", metavar="[RANGE]", required=False)
@click.option(
    "--repo",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="PATH",
    help="The repository. Absent: the one you are in, else the charter's only one.",
)
@click.option("--no-check", is_flag=True, help="Run neither the repository's setup nor its check.")
@click.option("--no-judge", is_flag=True, help="Ask no model, and spend nothing.")
@json_option
def command(commits: str | None, repo: Path | None, no_check: bool, no_judge: bool, as_json: bool) -> None:
    """Check, score and judge any commits as a night does its own work.

    RANGE is `A..B`, a branch or one commit. Absent: the current branch against its base.
    Exits 0 when all is well, 1 on warnings and 3 when something is critical.
    """
    result = review(commits, repo, check=not no_check, judge=not no_judge, progress=warn)
    if as_json:
        print_json({"verdict": result.verdict, "findings": result.findings, "range": result.commits.name})
    else:
        size = f"{plural(len(result.commits.messages), 'commit')}, {plural(result.files, 'file')}"
        say("\n".join([f"{result.verdict.upper()}: {result.commits.name} ({size})", *result.notes]))
        say_findings(result.findings)
    sys.exit(EXIT_CODES[result.verdict])
