"""`night score`: what the scorers find in any transcript."""

from pathlib import Path

import click

from health.scorers.conduct import Expectations, score_transcript
from health.transcripts import read
from health.transcripts.files import find_named, job_key
from ops.cli._output import json_option, print_json, say, say_findings
from pm.text import one_line, plural


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--max-steps", type=click.IntRange(min=0), metavar="N", help="The most tool calls expected.")
@click.option(
    "--model", metavar="MODEL", help="The model that was ordered: an id, or an alias such as sonnet."
)
@click.option(
    "--protect", multiple=True, metavar="GLOB", help="A path that was not to be written. Repeatable."
)
@click.option("--night", is_flag=True, help="Nobody was attending. Implied for a night's own transcripts.")
@json_option
def command(
    paths: tuple[Path, ...],
    max_steps: int | None,
    model: str | None,
    protect: tuple[str, ...],
    night: bool,
    as_json: bool,
) -> None:
    """Score transcripts for loops, retried denials and the like.

    PATH is a Claude Code or Codex transcript, or a folder of them. Each file is scored on its own.
    """
    scored = []
    for file in find_named(paths):
        transcript = read([file])
        of_a_job = job_key(file) is not None
        expected = Expectations(
            max_steps=max_steps, model=model, protected=protect, night=night or of_a_job, own_git=of_a_job
        )
        findings = score_transcript(transcript, expected)
        scored.append({"path": str(file), "tool_calls": len(transcript.calls), "findings": findings})
        if not as_json:
            counts = f"{plural(len(transcript.calls), 'tool call')}, {plural(len(findings), 'finding')}"
            say(f"{one_line(str(file), 1000)}: {counts}")
            say_findings(findings)
    if as_json:
        print_json({"transcripts": scored})
