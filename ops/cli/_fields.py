"""An order's fields as flags."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import click

from pm.book.add_order import field_value
from pm.book.dials import Spec, specs
from pm.book.schema import Order
from pm.errors import NightError


def flag_of(spec: Spec) -> str:
    return "--" + spec.name.replace("_", "-")


def field_options(names: Iterable[str]) -> list[click.Parameter]:
    return [_option(specs(Order)[name]) for name in names]


def _option(spec: Spec) -> click.Option:
    if spec.type is bool:
        return click.Option([flag_of(spec)], is_flag=True, help=spec.dial.help)
    return click.Option([flag_of(spec)], multiple=True, help=spec.dial.help)


def given_fields(flags: Mapping[str, Any]) -> dict[str, Any]:
    given = {
        name: typed is True or _value(specs(Order)[name], typed) for name, typed in flags.items() if typed
    }
    return {name: value for name, value in given.items() if value is not None}


def _value(spec: Spec, typed: Sequence[str]) -> Any:
    try:
        return field_value(spec, typed)
    except ValueError as fix:
        raise NightError(f"{flag_of(spec)} cannot be read.", str(fix)) from None
