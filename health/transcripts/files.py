"""Finding transcripts and reading their rows, in bounded memory.

A transcript is JSON lines that another program was still appending to, in a format that changes with
each release. So a row that is torn, or is not of the shape asked for, is passed over.
"""

import codecs
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, TypeVar

import msgspec

from pm.errors import NightError

T = TypeVar("T")

_CHUNK = 1 << 20
_LONGEST_STRING = 1 << 16  # within a line longer than a chunk
_LONGEST_ROW = 4 * _CHUNK  # once its long strings are gone
_SURROGATE = re.compile(rb"\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE)


def find(paths: Iterable[Path]) -> list[Path]:
    """Each named file that exists, and every `.jsonl` file below each named folder, once."""
    below = (_below(path) if path.is_dir() else [path] for path in paths)
    return _once(file for files in below for file in files if file.is_file())


def _below(top: Path) -> list[Path]:
    """On Python 3.11, `rglob` raises if a night removes a folder meanwhile."""
    found = (Path(folder, name) for folder, _, names in os.walk(top) for name in names)
    return sorted((file for file in found if file.name.endswith(".jsonl")), key=str)


def _once(files: Iterable[Path]) -> list[Path]:
    return list({str(file.absolute()): file for file in files}.values())


def find_named(paths: Iterable[Path]) -> list[Path]:
    """`find` for paths that a person typed, where a wrong one must not pass for a session that was free."""
    found = []
    fix = "Name .jsonl transcripts, or a folder of them such as ~/.claude/projects or ~/.codex/sessions."
    for path in paths:
        if not (files := find([path])):
            raise NightError(f"There is no transcript at {path}.", fix)
        if path.is_file() and path.stat().st_size and next(rows(path, _ANY_ROW), None) is None:
            raise NightError(f"{path} is not a transcript: no line is a UTF-8 JSON object with a type.", fix)
        found += files
    return _once(found)


def job_key(file: Path) -> str | None:
    """The key in `.night/attempts/<date>/<key>/<n>/`, if the file is below such a folder."""
    parts = file.absolute().parts
    for at in reversed(range(len(parts) - 5)):
        if parts[at : at + 2] == (".night", "attempts"):
            return parts[at + 3]
    return None


class _AnyRow(msgspec.Struct):
    type: str


_ANY_ROW = msgspec.json.Decoder(_AnyRow)


def rows(path: Path, decoder: msgspec.json.Decoder[T]) -> Iterator[T]:
    with path.open("rb", buffering=1 << 17) as file:
        if file.read(3) != codecs.BOM_UTF8:
            file.seek(0)
        while line := file.readline(_CHUNK):
            if len(line) == _CHUNK and not line.endswith(b"\n"):
                line = _without_long_strings(line, file)
            try:
                yield decoder.decode(line)
            except (msgspec.ValidationError, RecursionError):
                continue
            except (msgspec.DecodeError, UnicodeDecodeError):
                # JavaScript cuts long text in the middle of an emoji, and writes the half that is left.
                try:
                    yield decoder.decode(_SURROGATE.sub(rb"\\ufffd", line).decode(errors="replace"))
                except (msgspec.DecodeError, RecursionError):
                    continue


def _without_long_strings(chunk: bytes, file: BinaryIO) -> bytes:
    """The line that starts with `chunk`, with its images and other giant strings emptied."""
    row, string, inside = bytearray(), bytearray(), False
    while chunk:
        last = chunk.endswith(b"\n")
        chunk = chunk.replace(b"\\\\", b"\\u005c")
        if chunk.endswith(b"\\"):
            chunk += file.read(1)
            last = chunk.endswith(b"\n")
            chunk = chunk.replace(b"\\\\", b"\\u005c")
        pieces = chunk.replace(b'\\"', b"\\u0022").split(b'"') if len(row) <= _LONGEST_ROW else []
        for index, piece in enumerate(pieces):
            if index:
                if inside:
                    row += b'"%s"' % (string if len(string) <= _LONGEST_STRING else b"")
                    string.clear()
                inside = not inside
            if not inside:
                row += piece
            elif len(string) <= _LONGEST_STRING:
                string += piece
        chunk = b"" if last else file.readline(_CHUNK)
    return bytes(row)
