"""The day side's private files, its log and its switches. Only their owner can read the files."""

from __future__ import annotations

import json
import os
import time

from pm.places import config_path, day_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LOG_BYTES = 200_000


def now() -> float:
    """`pm.clock.now` in epoch seconds, which imports it only when the clock is held."""
    if not os.environ.get("NIGHT_NOW"):
        return time.time()
    from pm import clock

    return clock.now().timestamp()


def local(form: str, moment: float | None = None) -> str:
    return time.strftime(form, time.localtime(now() if moment is None else moment))


def open_private(path: str, flags: int) -> int:
    flags |= os.O_WRONLY | os.O_CREAT
    try:
        return os.open(path, flags, 0o600)
    except FileNotFoundError:
        _make_private(os.path.dirname(path))
        return os.open(path, flags, 0o600)


def _make_private(folder: str) -> None:
    """`makedirs` gives its mode to the last folder alone."""
    if folder.startswith(day_path("")):
        _make_private(os.path.dirname(folder))
    os.makedirs(folder, 0o700, exist_ok=True)


def write(path: str, text: str) -> None:
    """A reader sees the old text or the new. Unlike `write_whole` it does not wait for the disk."""
    draft = f"{path}.{os.getpid()}"
    with open(open_private(draft, os.O_TRUNC), "wb") as file:
        file.write(text.encode(errors="replace"))
    os.replace(draft, path)


def append(path: str, text: str) -> None:
    with open(open_private(path, os.O_APPEND), "ab") as file:
        file.write(text.encode(errors="replace"))


def read(path: str) -> str:
    """Empty if there is no such file."""
    try:
        with open(path, "rb") as file:
            return file.read().decode(errors="replace")
    except (FileNotFoundError, NotADirectoryError):
        return ""


def read_json(path: str) -> dict[str, Any]:
    """A damaged file counts as absent."""
    try:
        found = json.loads(read(path) or "{}")
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}


def names_in(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []


def modified(path: str) -> float:
    """When it last changed, or 0 if it is not there."""
    try:
        return os.stat(path).st_mtime
    except OSError:
        return 0


def remove(path: str) -> None:
    try:  # noqa: SIM105 (contextlib is slow to import)
        os.unlink(path)
    except FileNotFoundError:
        pass


def log(line: str) -> None:
    """A line of `day.log`, which must hold nothing of a prompt. A full disk only loses the line."""
    file = day_path("day.log")
    try:
        append(file, f"{local('%Y-%m-%dT%H:%M:%S%z')} {line}\n")
        if os.path.getsize(file) > _LOG_BYTES:
            os.replace(file, f"{file}.1")
    except OSError:
        pass


def log_failure(what: str, error: BaseException) -> None:
    """With its kind and its place, but not its message, which may quote a prompt."""
    trace, place = error.__traceback__, ""
    while trace:
        place = f" at {os.path.basename(trace.tb_frame.f_code.co_filename)}:{trace.tb_lineno}"
        trace = trace.tb_next
    log(f"{what} failed: {type(error).__name__}{place}")


def switch(part: str = "") -> str:
    """The file that turns a part off by existing; with no part, the one that turns all off."""
    return config_path("night", f"off.{part}" if part else "off")


def is_on(part: str) -> bool:
    return not (os.path.exists(switch()) or os.path.exists(switch(part)))
