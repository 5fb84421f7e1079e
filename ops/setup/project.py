"""A repository as the rules see it, and what they make of it."""

import json
import tomllib
from collections.abc import Callable, Set
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import yaml

_PARSERS: dict[str, Callable[[str], Any]] = {".toml": tomllib.loads, ".json": json.loads}


@dataclass(frozen=True)
class Suggestion:
    source: str = ""  # the files that it rests on
    setup: str = ""
    check: str = ""  # the tests
    lints: tuple[str, ...] = ()  # lint and type steps, which join the check once they are seen to pass
    formats: tuple[str, ...] = ()  # the likeliest first


@dataclass(frozen=True)
class Project:
    files: Set[str]
    read: Callable[[str], str]
    broken: dict[str, str] = field(default_factory=dict)  # what `data` could not read, and why

    def text(self, name: str) -> str:
        return self.read(name) if name in self.files else ""

    def data(self, name: str) -> dict[str, Any]:
        """A TOML, JSON or YAML file. One that is absent or broken says nothing."""
        parse = _PARSERS.get(PurePosixPath(name).suffix, partial(yaml.load, Loader=yaml.BaseLoader))
        try:
            return table(parse(self.text(name))) if name in self.files else {}
        except (ValueError, yaml.YAMLError, RecursionError) as error:
            self.broken[name] = str(error)
            return {}


def table(value: Any, *keys: str) -> dict[str, Any]:
    """The mapping under `keys`; empty if there is anything else on the way."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def strings(value: Any) -> list[str]:
    return [each for each in items(value) if isinstance(each, str)]
