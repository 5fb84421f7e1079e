"""`night cost`: tokens and dollars, by day, model or job."""

from collections.abc import Mapping
from pathlib import Path
from typing import get_args

import click
import msgspec

from health.cost import By, Spend, total, totals_by
from health.prices import rates_kept_in
from health.transcripts.files import find_named
from health.transcripts.spending import entries
from ops.cli._output import json_option, print_json, print_table, warn
from ops.read_ahead import priced_files
from pm.text import dollars, one_line, plural
from pm.workspace import Workspace, state_folder


@click.command()
@click.argument("paths", metavar="[PATH...]", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "--by", type=click.Choice(get_args(By)), default="day", show_default=True, help="What a row is."
)
@json_option
def command(paths: tuple[Path, ...], by: By, as_json: bool) -> None:
    """Total the tokens and dollars in transcripts; with no PATH, what the nights have cost.

    PATH is a Claude Code or Codex transcript, or a folder of them. Dollars are API list prices,
    which a subscription does not bill.
    """
    if paths:
        _report_transcripts(paths, by, as_json)
    else:
        _report_nights(by, as_json)


def _report_transcripts(paths: tuple[Path, ...], by: By, as_json: bool) -> None:
    with rates_kept_in(state_folder() / "rates.json"):
        spent = entries(priced_files(find_named(paths), state_folder() / "priced.msgpack"))
    whole, groups = total(spent), totals_by(spent, by)
    if as_json:
        _print_rows(whole, groups, by)
    else:
        heading = [by.title(), "Input", "Output", "Cache write", "Cache read", "Cost"]
        rows = [_cells(*group) for group in (*groups.items(), ("Total", whole))]
        print_table([heading, *rows], figures=True)
    if whole.unpriced:
        models = one_line(", ".join(whole.unpriced))
        warn(f"No price is known for model: {models}. The rest comes to {dollars(whole.priced_usd)}.")


def _report_nights(by: By, as_json: bool) -> None:
    # Imported here, because totalling transcripts has no use for the book or for git.
    from health.ledger import outlays
    from ops.recovery.current import reading

    whole, groups = outlays(reading(Workspace.find()).logbook, by)
    if as_json:
        _print_rows(whole, groups, by)
    else:
        table = [[by.title(), "Runs", "Cost", "Merged", "Per merged job"]]
        for name, row in (*groups.items(), ("Total", whole)):
            each = dollars(row.cost_per_merged_job_usd) if row.merged_jobs else "-"
            figures = [str(row.runs), dollars(row.cost_usd), str(row.merged_jobs), each]
            table.append([one_line(name, 60), *figures])
        print_table(table, figures=True)
    if whole.unknown_runs:
        runs = plural(whole.unknown_runs, "run")
        warn(f"The cost of {runs} is not known. The rest comes to {dollars(whole.priced_usd)}.")
    if whole.billed_usd < whole.priced_usd:
        warn(f"{dollars(whole.priced_usd - whole.billed_usd)} of it is API-equivalent, not billed.")


def _print_rows(whole: msgspec.Struct, groups: Mapping[str, msgspec.Struct], by: By) -> None:
    rows = [{by: name, **msgspec.structs.asdict(row)} for name, row in groups.items()]
    print_json({**msgspec.structs.asdict(whole), "by": by, "rows": rows})


def _cells(name: str, spend: Spend) -> list[str]:
    counts = (f"{count:,}" for count in msgspec.structs.astuple(spend.tokens))
    return [one_line(name, 60), *counts, dollars(spend.cost_usd)]
