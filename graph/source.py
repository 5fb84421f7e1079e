"""A file's text, or a PlanError that says why there is none."""

import json
from pathlib import Path
from typing import BinaryIO

from graph.problems import MAX_CHARACTERS, PlanError, past_limit

_MAX_BYTES = 4 * MAX_CHARACTERS


def read_stream(stream: BinaryIO) -> str:
    data = stream.read(_MAX_BYTES + 1)
    if len(data) > _MAX_BYTES:
        raise past_limit(1, MAX_CHARACTERS, "characters")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise PlanError.at(line, "this is not UTF-8 text. Save it as UTF-8.") from None


def current_tag(plan: Path) -> str:
    """The tag that task-master is on, which it keeps one folder above its tasks.json. Empty if unknown."""
    try:
        return str(json.loads((plan.absolute().parent.parent / "state.json").read_bytes())["currentTag"])
    except (OSError, ValueError, LookupError, TypeError):
        return ""


def read_file(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            return read_stream(stream)
    except OSError as error:
        raise PlanError.at(1, f"cannot be read: {error.strerror}.") from None
