"""Reads pm/LOOPS.md: a section is a loop. Only a loop that could run is held to its fields."""

import re
from bisect import bisect_left
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from graph.checklist import unstruck
from graph.ids import slug
from graph.markdown import Line
from pm.book import front_matter, outline, values
from pm.book.dials import find, specs
from pm.book.form import Form
from pm.book.orders import settled
from pm.book.schema import Charter, Loop, Order
from pm.book.source import Setting, Source, first_error

LIVE = ("trial", "active")
_HEADING = re.compile(r"[*_`]*(?P<id>[A-Za-z]{1,12}[-_]?[0-9]{1,9})\b[*_`]*[\s:.—–-]*(?P<title>.*)")
_PLACEHOLDER = re.compile(r"\$?<[^<>]*>|…|\.\.\.")
_FIELDS = specs(Order) | specs(Loop)


def parse_loops(source: Source, charter: Charter, file: Path, orders: list[Order]) -> list[Loop]:
    front, body = front_matter.split(source)
    defaults = Form(_FIELDS, source).fill(front).values
    shared_fault = first_error(source.problems)
    page = outline.read(body, source)
    taken = {order.key.casefold(): f"the order on line {order.line} of ORDERS.md" for order in orders}
    loops: list[Loop] = []
    for heading, end, settings in _sections(page):
        loop = _loop(heading, settings, page.text_lines(heading.number + 1, end), defaults, source, file)
        if loop.status in LIVE and unstruck(heading.text)[1]:
            loop = replace(loop, status="parked")
        own = source if loop.status in LIVE else Source(source.name)
        fields = [setting for setting in settings if find(setting.label, _FIELDS)]
        notes = outline.without(page.lines[heading.number : end - 1], fields, first=heading.number + 1)
        order = replace(loop.order, notes=notes, fault=loop.order.fault or shared_fault)
        if other := taken.get(order.key.casefold()):
            order = replace(order, fault=f"{order.key} is also {other}. Give this loop an id of its own.")
            source.error(order.line, order.fault)
        taken.setdefault(order.key.casefold(), f"the loop on line {order.line}")
        if loop.status in LIVE and not loop.review_by and not order.fault:
            endless = f"{order.key} has no end. Add `- review_by:` with a date, year first."
            order = replace(order, fault=endless)
            source.warn(order.line, order.fault)
        loop = replace(loop, order=settled(order, charter, own))
        if twin := next((each.order.key for each in loops if _work_on_the_same(each, loop)), None):
            same = f"{twin} works on the same. Park one of the two."
            source.warn(order.line, same)
            loop = replace(loop, order=replace(loop.order, fault=loop.order.fault or same))
        loops.append(loop)
    live = [loop for loop in loops if loop.status in LIVE]
    if len(live) > charter.wip_limit:
        message = f"{len(live)} loops are live and `wip_limit` is {charter.wip_limit}. Park one, or raise it."
        source.warn(live[charter.wip_limit].order.line, message)
    return loops


def _work_on_the_same(one: Loop, other: Loop) -> bool:
    """Both would be handed the same, and both be paid for it."""
    both_run = one.status in LIVE and other.status in LIVE and bool(one.works_on)
    return both_run and (one.works_on, one.order.repo) == (other.works_on, other.order.repo)


def _sections(page: outline.Outline) -> list[tuple[Line, int, list[Setting]]]:
    """Each loop's heading, the line after its last, and its settings. It may have subheadings."""
    starts = [setting.line for setting in page.settings]
    ends = [*(heading.number for heading in page.headings[1:]), len(page.lines) + 1]
    sections: list[tuple[Line, int, list[Setting]]] = []
    for heading, end in zip(page.headings, ends, strict=False):
        settings = page.settings[bisect_left(starts, heading.number) : bisect_left(starts, end)]
        if _HEADING.fullmatch(heading.text) or any(each.label.lower() == "status" for each in settings):
            sections.append((heading, end, settings))
        elif sections and sections[-1][1] == heading.number and heading.level > sections[-1][0].level:
            sections[-1] = (sections[-1][0], end, sections[-1][2] + settings)
    return sections


def _loop(
    heading: Line,
    settings: list[Setting],
    lines: list[tuple[int, str]],
    defaults: dict[str, Any],
    source: Source,
    file: Path,
) -> Loop:
    named = _HEADING.fullmatch(heading.text)
    key, title = (named["id"], named["title"]) if named else (slug(heading.text), heading.text)
    own = Source(source.name)
    form = Form(_FIELDS, own)
    blanks = []
    for setting in _fields(settings):
        if _PLACEHOLDER.fullmatch(values.bare(setting)) and find(setting.label, _FIELDS):
            blanks.append(setting)
        elif not form.take(setting):
            form.reject(setting)
    form.reject_strays(lines)
    form.reject_indented(lines if not blanks else ())
    given = defaults | form.values
    if "status" not in given and not own.problems and not blanks:
        fix = "Add `- status: trial` to run it."
        source.warn(heading.number, f"{key} has no status, so it is a draft. {fix}")
    fault = first_error(own.problems)
    if given.get("status") in LIVE and blanks:
        own.warn(blanks[0].line, f"{key} still has a placeholder for `{blanks[0].label}`. Fill it in.")
        fault = fault or own.problems[-1].message
    if given.get("status", "trial") in LIVE:
        source.problems += own.problems
    budgets = [given[name] for name in ("budget_per_iteration_usd", "budget") if name in given]
    if budgets:
        given["budget"] = given["budget_per_iteration_usd"] = min(budgets)
    implied = {  # a loop's goal and scope say what an order needs three fields for
        "definition_of_done": given.get("iteration") or given.get("goal", ""),
        "out_of_scope": "Anything outside this loop's goal and scope.",
        "if_blocked": "Say what you tried and stop.",
    }
    fields = implied | {name: value for name, value in given.items() if name in specs(Order)}
    fields |= {"changes": "none"} if given.get("works_on") == "sources" else {}
    order = Order(key=key, title=title or key, file=file, line=heading.number, fault=fault, **fields)
    return Loop(order=order, **{name: value for name, value in given.items() if name in specs(Loop)})


def _fields(settings: list[Setting]) -> list[Setting]:
    """The labelled settings, with the fields that are indented under one of them or under prose."""
    found = []
    for setting in settings:
        below = [
            child
            for child in setting.children
            if not setting.label
            or (find(child.label, _FIELDS) and (setting.text or not find(setting.label, _FIELDS)))
        ]
        if setting.label:
            children = [child for child in setting.children if child not in below]
            found.append(Setting(setting.label, setting.text, setting.line, children))
        found += _fields(below)
    return found
