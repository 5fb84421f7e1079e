"""The `graph` command. It needs no workspace and writes no file. Bad input exits 2 with every problem."""

import gc
import json
import re
import sys
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import NoReturn

import click

from graph import decision_view, plan_view
from graph.decisions import Decisions, FileProblem
from graph.json_records import is_json
from graph.mermaid import decision_chart, plan_chart
from graph.plan import parse
from graph.problems import LineProblem, PlanError, did_you_mean
from graph.source import current_tag, read_file, read_stream

_FOLDERS = ("decisions", "docs/decisions", "docs/adr", "doc/adr", "adr", "pm/decisions")
# Escape sequences and direction overrides would let a title repaint or reorder a terminal.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

_json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
_folder_option = click.option(
    "--dir",
    "folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help=f"The folder of records. Default: the first of {', '.join(_FOLDERS)}, else this one.",
)


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="night-orders", prog_name="graph")
def graph() -> None:
    """Read markdown plans and decision records as graphs."""


@graph.command()
@click.argument("file", required=False, type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@_json_option
@click.option("--mermaid", "as_mermaid", is_flag=True, help="Print a Mermaid flowchart.")
@click.option("--tag", default="", help="The tag of a task-master file. Default: its current one.")
def plan(file: str | None, as_json: bool, as_mermaid: bool, tag: str) -> None:
    """Show a plan's ready items, waves and critical path.

    FILE is markdown, task-master's tasks.json, Ralph's prd.json or beads' issues.jsonl. Without it, or
    with -, the plan is read from standard input.
    """
    if as_json and as_mermaid:
        raise click.UsageError("Choose one of --json and --mermaid.")
    stdin = sys.stdin.buffer
    if file is None and stdin.isatty():
        raise click.UsageError("Name a plan, as in `graph plan PLAN.md`, or pipe one in.")
    path = None if file in (None, "-") else Path(str(file))
    name = str(path or "<stdin>")
    try:
        text = read_file(path) if path else read_stream(stdin)
        parsed = parse(text, tag=tag, current_tag=current_tag(path) if path else "")
    except PlanError as error:
        _refuse(_located(name, error.problems), as_json)
    if not parsed.items:
        none = "no checkboxes found. An item looks like `- [ ] 1.1 Title`."
        if is_json(text):
            none = "no tasks found."
        elif name.endswith((".json", ".jsonl")):
            none = "no tasks found: this does not start as JSON does, with a brace."
        parsed.warnings.append(LineProblem(1, none))
    _report("warning", _located(name, parsed.warnings))
    if as_mermaid:
        _say(plan_chart(parsed))
    else:
        data = plan_view.summary(parsed)
        _say(json.dumps(data) if as_json else plan_view.text(data))


@graph.command()
@click.argument("topic", required=False)
@_folder_option
@_json_option
def current(topic: str | None, folder: Path | None, as_json: bool) -> None:
    """List the decisions that hold, on TOPIC or on all."""
    decisions = _decisions(folder, as_json)
    topics = {name.casefold() for record in decisions.records for name in record.topics}
    if topic and topic.casefold() not in topics:
        _say(f"warning: no record has the topic {topic}.{did_you_mean(topic, sorted(topics))}", err=True)
    records = decisions.current(topic)
    data = {"current": [decision_view.described(decisions, record) for record in records]}
    _say(json.dumps(data) if as_json else decision_view.current_text(decisions, records))


@graph.command()
@click.argument("name", metavar="ID")
@_folder_option
@_json_option
def history(name: str, folder: Path | None, as_json: bool) -> None:
    """Say whether a decision holds, and what replaced it."""
    decisions = _decisions(folder, as_json)
    if not (record := decisions.find(name)):
        hint = did_you_mean(name, (record.id for record in decisions.records))
        _say(f"error: no record has the id {name}.{hint}", err=True)
        raise SystemExit(2)
    data = decision_view.history(decisions, record)
    _say(json.dumps(data) if as_json else decision_view.history_text(decisions, record))


@graph.command()
@_folder_option
@_json_option
def mermaid(folder: Path | None, as_json: bool) -> None:
    """Draw the decisions as a Mermaid flowchart."""
    chart = decision_chart(_decisions(folder, as_json))
    _say(json.dumps({"mermaid": chart}) if as_json else chart)


@graph.command()
@_folder_option
@_json_option
def check(folder: Path | None, as_json: bool) -> None:
    """Check the decisions' ids, dates and edges."""
    decisions = _decisions(folder, as_json)
    total, holding = len(decisions.records), len(decisions.current())
    warnings = [asdict(warning) for warning in decisions.warnings]
    data = {"records": total, "current": holding, "problems": [], "warnings": warnings}
    noun = "record" if total == 1 else "records"
    _say(json.dumps(data) if as_json else f"ok: {total} {noun}, {holding} current")


def main() -> None:
    gc.disable()  # the process is short and frees next to nothing, so collecting only rescans its records
    graph(prog_name="graph")


def _decisions(folder: Path | None, as_json: bool) -> Decisions:
    folder = folder or next(filter(Path.is_dir, map(Path, _FOLDERS)), None)
    decisions = Decisions(folder or Path(), nested=folder is not None)
    if not decisions.records and not decisions.problems:
        message = "no decision records here. Name their folder with --dir; each needs an id and a date."
        _refuse([FileProblem(str(folder or Path.cwd()), 1, message)], as_json)
    _report("warning", decisions.warnings)
    if decisions.problems:
        _refuse(decisions.problems, as_json)
    return decisions


def _located(file: str, problems: Iterable[LineProblem]) -> list[FileProblem]:
    return [FileProblem(file, problem.line, problem.message) for problem in problems]


def _refuse(problems: list[FileProblem], as_json: bool) -> NoReturn:
    _report("error", problems)
    if as_json:
        _say(json.dumps({"problems": [asdict(problem) for problem in problems]}))
    raise SystemExit(2)


def _report(severity: str, findings: list[FileProblem]) -> None:
    if findings:
        _say("\n".join(f"{each.file}:{each.line}: {severity}: {each.message}" for each in findings), err=True)


def _say(text: str, *, err: bool = False) -> None:
    click.echo(_CONTROL.sub("\ufffd", text).encode(), err=err)  # as bytes: UTF-8 whatever the locale
