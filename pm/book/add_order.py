"""Appends one order under its lane's heading, and refuses whatever would not read back as it was given."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from pm.book import front_matter, outline, values
from pm.book.dials import Spec, specs
from pm.book.draft import Draft
from pm.book.lanes import lane_of, with_headings
from pm.book.orders import REQUIRED, defaults_in, parse_orders
from pm.book.schema import Book, Charter, Lane, Order
from pm.book.source import Setting
from pm.errors import NightError


def next_id(in_book: Sequence[str], also_taken: Sequence[str]) -> str:
    """One past the highest number in the series that the book's last order belongs to."""
    series = (re.fullmatch(r"([A-Za-z]{1,12}-)[0-9]{1,8}", key) for key in reversed(in_book))
    prefix = next((match[1] for match in series if match), "N-")
    numbered = (re.match(rf"{prefix}([0-9]+)(?:\.|$)", key, re.IGNORECASE) for key in (*in_book, *also_taken))
    digits = max((match[1] for match in numbered if match), key=int, default="0")
    return f"{prefix}{int(digits) + 1:0{len(digits)}}"


def next_order_id(book: Book, worked: Sequence[str]) -> str:
    """An id that has left the book stays taken if it is among `worked`: it could still be finished work."""
    return next_id([order.key for order in book.orders], [*(loop.order.key for loop in book.loops), *worked])


USUAL = {
    "out_of_scope": "Whatever the order does not ask for.",
    "if_blocked": "Say what you tried and stop.",
}


def wanted(orders: Draft, charter: Charter) -> list[Spec]:
    """The fields that a new order has to state."""
    source = orders.source()
    defaults = defaults_in(front_matter.split(source)[0], source)
    names = [*REQUIRED, "repo"] if len(charter.repos) > 1 else REQUIRED
    return [specs(Order)[name] for name in names if name not in defaults]


def field_value(spec: Spec, typed: Sequence[str]) -> Any:
    """What was typed for one field, as a value; None if that is nothing. A ValueError's text is the fix."""
    texts = [" ".join(text.split()) if spec.dial.kind == "text" else text.strip() for text in typed]
    read = (values.parse(Setting("", text, 0, quoted=True), spec) for text in texts)
    parsed = [value for value in read if value is not None]
    if parsed and isinstance(parsed[0], tuple):
        return tuple(dict.fromkeys(item for items in parsed for item in items))
    return parsed[-1] if parsed else None


def add_order(
    orders: Draft,
    charter: Charter,
    key: str,
    title: str,
    lane: Lane,
    fields: Mapping[str, Any],
    notes: str = "",
) -> tuple[Draft, Order]:
    """`notes` is markdown to go under the fields, with anybody else's words in code blocks."""
    title = " ".join(title.split())
    lines = [f"- [ ] {key} {title}"]
    for name, spec in specs(Order).items():
        lines += _field(spec, fields[name]) if name in fields else []
    if not re.sub("[\t\u200c\u200d]", "", "".join(lines)).isprintable():
        raise NightError("The order holds a character that cannot be seen.", "Type it again as plain text.")
    lines += [f"  {line}".rstrip() for line in f"\n{notes}".split("\n")] if notes else []
    before = _read(orders, charter)
    refusal = NightError(
        f"The order has no place in {orders.name} that leaves the others as they are.",
        "Put those under `## Tonight`, and mend what `night tonight` reports.",
    )
    for candidate in _candidates(orders, lines, lane):
        after = _read(candidate, charter)
        new = next((order for order in after if order.key == key and order.lane == lane), None)
        if not new or _gist(order for order in after if order is not new) != _gist(before):
            continue
        given = {"title": title, **fields}
        changed = [name for name, value in given.items() if not _same(name, getattr(new, name), value)]
        if new.fault:
            refusal = NightError(new.fault, "Nothing was written.")
        elif changed:
            refusal = NightError(
                f"The order's {changed[0].replace('_', ' ')} would read back as something else.",
                "Put markdown such as `<!--`, `[TAG]` or `(needs: …)` in backticks, "
                "or use the field's own flag.",
            )
        else:
            return candidate, new
    raise refusal


def _same(name: str, read: Any, given: Any) -> bool:
    return bool(read.casefold() == given.casefold() if name in ("repo", "account") else read == given)


def _read(orders: Draft, charter: Charter) -> list[Order]:
    return parse_orders(orders.source(), charter, Path(orders.name))[0]


def _gist(orders: Iterable[Order]) -> list[Order]:
    """Without what moves when lines are inserted."""
    return [replace(order, line=0, fault=re.sub(r"\d", "", order.fault)) for order in orders]


def _candidates(orders: Draft, new: list[str], lane: Lane) -> Iterator[Draft]:
    source = orders.source()
    lines = source.lines
    page = outline.read(with_headings(front_matter.split(source)[1]), source)
    ends = [*(heading.number - 1 for heading in page.headings[1:]), len(lines)]
    sections = [
        end
        for heading, end in zip(page.headings, ends, strict=False)
        if lane_of(page.headings_above(heading.number + 1)) == lane
    ]
    headed = ["## Tonight" if lane == "night" else "## Today", "", *new]
    places = [(new, sections[-1])] if sections else [(headed, len(lines)), (new, len(lines))]
    gaps = ("", "---") if sections else ("",)
    for block, end in places:
        while end and lines[end - 1].strip() in gaps:
            end -= 1
        follows_an_order = block is new and re.match(r"\s+\S|[-*+] \[", lines[end - 1])
        yield orders.with_lines(block if follows_an_order or not end else ["", *block], end)


def _field(spec: Spec, value: Any) -> list[str]:
    if isinstance(value, bool):
        text = "yes" if value else "no"
    elif isinstance(value, float):
        text = f"${value:f}".rstrip("0").rstrip(".")
    elif spec.dial.kind == "command" and ("\n" in value or "`" in value):
        return [f"  - {spec.label}:", *(f"    {line}" for line in ("```sh", *value.split("\n"), "```"))]
    else:
        items = map(str, value if isinstance(value, tuple) else [value])
        as_code = spec.dial.kind in ("command", "phrase", "inside", "host") and spec.name != "repo"
        text = ", ".join(f"`{item}`" if as_code else item for item in items) or "none"
    return [f"  - {spec.label}: {text}"]
