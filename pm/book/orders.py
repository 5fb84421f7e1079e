"""Reads pm/ORDERS.md. An order that cannot run is still returned, with a `fault`; the others run."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any
from zlib import crc32

from msgspec.structs import replace

from graph import checklist
from graph.checklist import Entry
from graph.clauses import KINDS
from graph.ids import slug
from graph.passages import Field
from graph.problems import PlanError
from pm.book import front_matter, outline
from pm.book.dials import find, specs, squeezed
from pm.book.form import Form, is_sentence
from pm.book.lanes import lane_of, loops_off, sets_aside, with_headings
from pm.book.schema import Charter, Order
from pm.book.source import Setting, Source, first_error
from pm.text import one_line

REQUIRED = ("definition_of_done", "out_of_scope", "if_blocked")
_REMARKS = {"note", "notes", "context", "why", "background", "loops"}


def parse_orders(source: Source, charter: Charter, file: Path) -> tuple[list[Order], bool]:
    """The orders, ticked ones too, and whether `loops: off` stands under Tonight."""
    front, body = front_matter.split(source)
    body = with_headings(body)
    defaults = defaults_in(front, source)
    shared_fault = first_error(source.problems)
    try:
        found = checklist.read("\n".join(body))
    except PlanError as error:
        source.relay(error.problems, "error")
        return [], False
    source.relay(found.warnings, "warning")
    page = outline.read(body, Source(source.name))
    has_lanes = any(lane_of([heading.text]) for heading in page.headings)
    steps = defaultdict(list)
    for entry in found.entries:
        steps[entry.parent].append(entry)
    orders = []
    for index, entry in enumerate(found.entries):
        if entry.parent is not None and not any(field.label == REQUIRED[0] for field in entry.fields):
            continue  # a step of the order above
        lane = lane_of(entry.headings)
        aside = not lane and (has_lanes or any(map(sets_aside, entry.headings)))
        # Problems are reported only for orders that could run.
        own = source if entry.state == "open" and not aside else Source(source.name)
        order = _order(entry, steps[index], defaults, own, file)
        order = settled(replace(order, lane=lane or "night", fault=order.fault or shared_fault), charter, own)
        if aside and entry.state == "open":
            order = replace(order, fault="It is not under `## Tonight`. Move it there when it is due.")
        orders.append(order)
    _warn_of_missing_boxes(page, found.entries, source)
    return _unique(orders, source), loops_off(front, page, has_lanes, source)


def defaults_in(front: list[Setting], source: Source) -> dict[str, Any]:
    return Form(specs(Order), source).fill(each for each in front if squeezed(each.label) != "loops").values


def with_fields(order: Order, entry: Entry, source: Source) -> Order:
    """`order` with a plan item's own fields in place of its own. The plan keeps the item's edges."""
    form = Form(specs(Order), source)
    for setting in map(_setting, entry.fields):
        spec = find(setting.label, form.specs)
        prose = spec and spec.dial.kind in ("word", "phrase") and not spec.dial.limit and is_sentence(setting)
        if spec and not prose and spec.name not in ("needs", "after", "plan"):
            form.take(setting)
    if entry.state == "open" and entry.fields:
        heads = {field.line for field in entry.fields}
        lines = _below_title(entry, outline.read(entry.body.split("\n"), Source(source.name)))
        form.reject_indented(line for line in lines if line[0] not in heads)
    return replace(order, **form.values, fault=order.fault or first_error(source.problems))


def settled(order: Order, charter: Charter, source: Source) -> Order:
    """`order` with its repository and account as the charter spells them, or with what is wrong."""
    before = len(source.problems)
    repos = [repo.name for repo in charter.repos]
    accounts = [account.id for account in charter.accounts]
    repo = _among(order.repo, repos) if order.repo else repos[0] if len(repos) == 1 else ""
    account = _among(order.account, accounts)
    for label, wanted, found, known in (
        ("Repo", order.repo, repo, repos),
        ("Account", order.account, account, accounts),
    ):
        if wanted and not found:
            fix = f"Name one of {', '.join(known)}, or add it there." if known else "Add it there."
            cause = f"{order.key} names the {label} `{one_line(wanted)}`, which is not in the charter."
            source.error(order.line, f"{cause} {fix}")
    if order.handover and order.plan:
        source.error(order.line, f"{order.key} has a Handover, which is one job, and a Plan. Take one out.")
    if missing := [specs(Order)[name].label for name in REQUIRED if not getattr(order, name)]:
        fix = f"Add `- {missing[0]}: …` under it."
        source.warn(order.line, f"{order.key} has no {' and no '.join(missing)}. {fix}")
    if not order.repo and not repo:
        source.warn(order.line, f"{order.key} names no Repo. Add `- Repo: …` with one of {', '.join(repos)}.")
    problems = source.problems[before:]
    fault = order.fault or (problems[0].message if problems else "")
    return replace(order, repo=repo or order.repo, account=account or order.account, fault=fault)


def _among(name: str, known: list[str]) -> str:
    return next((each for each in known if each.casefold() == name.casefold()), "")


def _order(entry: Entry, steps: list[Entry], defaults: dict[str, Any], source: Source, file: Path) -> Order:
    before = len(source.problems)
    form = Form(specs(Order), source)
    ends = [*(field.line for field in entry.fields[1:]), float("inf")]
    for field, end in zip(entry.fields, ends, strict=False):
        setting = _setting(field)
        if not field.value and field.label in REQUIRED:  # written as checkboxes
            setting.children = [
                Setting("", step.title, step.line) for step in steps if field.line < step.line < end
            ]
        if field.label not in KINDS and not form.take(setting) and field.label not in _REMARKS:
            form.reject(setting)
    # Ticked orders pile up, and nobody needs their notes.
    page = outline.read(entry.body.split("\n") if entry.state == "open" else [], Source(source.name))
    if not any(step.fields for step in steps):
        below = _below_title(entry, page)
        written = re.findall(r"\(([^()]*)\)", entry.title) + [line for _, line in below]
        form.reject_strays((entry.line, line) for line in written)
        form.reject_indented(below)
    for edge in entry.edges:
        name = "needs" if edge.kind == "needs" else "after"
        keys = (*form.values.get(name, ()), edge.reference.removeprefix("#"))
        form.values[name] = tuple(dict.fromkeys(keys))
    if not entry.title and not entry.id:
        source.error(entry.line, "This order has no title. Write one after the checkbox.")
    return Order(
        key=_key(entry),
        title=entry.title,
        file=file,
        line=entry.line,
        state=entry.state,
        notes=_notes(entry, page),
        fault=first_error(source.problems[before:]),
        **(defaults | form.values),
    )


def _below_title(entry: Entry, page: outline.Outline) -> list[tuple[int, str]]:
    return [(entry.line + number - 1, line) for number, line in page.text_lines(2, len(page.lines) + 1)]


def _key(entry: Entry) -> str:
    if entry.id:
        return entry.id.removeprefix("#")
    has_words = re.search(r"[^\W_]", entry.title)
    return slug(entry.title) if has_words else f"order-{crc32(entry.title.encode()):08x}"


def _setting(field: Field) -> Setting:
    """The checklist reader leaves a field's deeper bullets in its value."""
    if "```" in field.value or "~~~" in field.value:
        return Setting(field.label, field.value, field.line)
    own, *items = re.split(r"(?:^|\n) *- ", field.value) if field.value != "-" else ["-"]
    return Setting(field.label, own, field.line, [Setting("", item, field.line) for item in items])


def _notes(entry: Entry, page: outline.Outline) -> str:
    names = {field.label for field in entry.fields if find(field.label, specs(Order))} - {"issue"}
    labels = set(map(squeezed, names))
    fields = [each for each in outline.flattened(page.settings) if squeezed(each.label) in labels]
    title = [] if entry.tags else [Setting("", "", 1, last=1)]  # the title has lost its `[TAGS]`
    return outline.without(page.lines, title + fields)


def _unique(orders: list[Order], source: Source) -> list[Order]:
    """Every order that shares its key is at fault, since a record or a `Needs` could mean either."""
    by_key = defaultdict(list)
    for order in orders:
        by_key[order.key.casefold()].append(order)
    kept = []
    for same in by_key.values():
        open_ = [order for order in same if order.state == "open"]
        if not open_ or same[0].key == slug(same[0].title):  # a chore may come again under its old title
            same = open_ or same[-1:]
        if len(same) > 1:
            fault = f"{same[1].key} is on lines {same[0].line} and {same[1].line}. Give each its own id."
            source.error(same[1].line, fault)
            same = [replace(order, fault=fault) for order in same]
        kept += same
    return sorted(kept, key=lambda order: order.line)


def _warn_of_missing_boxes(page: outline.Outline, entries: list[Entry], source: Source) -> None:
    boxes = {entry.line for entry in entries}
    for setting in (setting for setting in page.settings if setting.line not in boxes):
        fields = (find(child.label, specs(Order)) for child in setting.children)
        if any(spec and spec.name in REQUIRED for spec in fields):
            fix = "Start it with `- [ ]`."
            source.warn(setting.line, f"This looks like an order, but it has no checkbox. {fix}")
