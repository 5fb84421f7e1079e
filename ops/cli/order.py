"""`night order`: append a well-formed order, from flags or by asking."""

from typing import Any

import click

from ops.cli._fields import field_options, flag_of, given_fields
from ops.cli._output import attended, json_option, show, warn
from ops.setup.ordering import missing_fields, place_order
from pm.book.add_order import USUAL, field_value
from pm.book.charter import trusted_charter
from pm.book.dials import Spec, specs
from pm.book.schema import Charter, Order
from pm.errors import NightError
from pm.workspace import Workspace


@click.command(params=field_options(specs(Order)))
@click.argument("title", nargs=-1)
@click.option("--today", is_flag=True, help="Put it under Today, not Tonight.")
@json_option
def command(title: tuple[str, ...], today: bool, as_json: bool, **flags: Any) -> None:
    """Add an order to the book.

    On a terminal it asks for whatever is missing. With --issue alone, it takes that issue as the order.
    """
    workspace = Workspace.find()
    charter = trusted_charter(workspace)
    fields = given_fields(flags)
    words, notes = " ".join(title).strip(), ""
    if flags["issue"] and "issue" not in fields:
        raise NightError("--issue cannot be read.", "Give the issue's number, as in 12 or ENG-12.")
    if "issue" in fields and "definition_of_done" not in fields:
        from ops.issues.taking import take

        taken = take(workspace, str(fields["issue"]), str(fields.get("repo", "")))
        words, notes = words or taken.title, taken.notes
        fields = taken.fields | fields | {"issue": taken.fields["issue"]}
        for warning in taken.warnings:
            warn(warning)
    missing = missing_fields(workspace, charter, fields)
    if lacking := ", ".join(([] if words else ["a title"]) + [flag_of(spec) for spec in missing]):
        if not attended():
            fix = "Give that, or run this on a terminal to be asked."
            raise NightError(f"The order lacks {lacking}.", fix)
        while not words:
            words = click.prompt("What should be done", err=True).strip()
        fields |= {spec.name: _ask(spec, charter) for spec in missing}
        if "check" not in fields and (check := _ask(specs(Order)["check"], charter)):
            fields["check"] = check
    order = place_order(workspace, words, "day" if today else "night", fields, notes)
    facts = {name: getattr(order, name) for name in ("title", "repo", "file", "line")}
    said = f"Added {order.key} at {order.file}:{order.line}. `night tonight` shows what will run."
    show(as_json, {"id": order.key} | facts, said)


def _ask(spec: Spec, charter: Charter) -> Any:
    if spec.name == "repo":
        names = click.Choice([repo.name for repo in charter.repos], case_sensitive=False)
        return click.prompt("Repo", type=names, err=True)
    optional = spec.name == "check"
    question = "Check (Enter for the repository's own)" if optional else spec.label
    usual = USUAL.get(spec.name, "")
    while True:
        try:
            typed = click.prompt(question, default=usual, show_default=bool(usual), err=True)
            if (value := field_value(spec, [typed])) or optional:
                return value
        except ValueError as fix:
            warn(str(fix))
