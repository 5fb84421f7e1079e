"""Pricing a large history of transcripts quickly: each file once while it is unchanged, and on two cores.

A second process reads two files in three. The first reads the rest, as it also loads prices and adds up.
"""

import contextlib
import os
import signal
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec import DecodeError, msgpack

from health.prices import price_list_edition
from health.transcripts import spending, usage
from health.transcripts.spending import Priced, priced
from health.transcripts.usage import Usage, read_usage
from pm.files import write_whole

_WORTH_A_PROCESS = 20_000_000  # bytes


_Kept = dict[bytes, tuple[str, Priced]]  # by path, each with the stamp that its file then had


def priced_files(files: list[Path], memory: Path) -> Iterator[tuple[Path, Priced]]:
    """In the order given. `memory` may be lost or unwritable."""
    readers = [_stamp(Path(module.__file__ or "")) for module in (usage, spending)]
    edition = f"{price_list_edition()} {readers} {time.tzname} {time.timezone}"  # days are local ones
    kept: _Kept = {}
    with contextlib.suppress(OSError, DecodeError, KeyError):
        kept = msgpack.decode(memory.read_bytes(), type=dict[str, _Kept])[edition]
    stamped = {file: (os.fsencode(file.absolute()), _stamp(file)) for file in files}
    changed = [file for file, (name, stamp) in stamped.items() if name not in kept or kept[name][0] != stamp]
    for file, read in zip(changed, _read_ahead(changed), strict=True):
        name, stamp = stamped[file]
        kept[name] = stamp, priced(read)
    yield from ((file, kept[name][1]) for file, (name, _) in stamped.items())
    if changed:
        with contextlib.suppress(OSError, UnicodeError):
            there = {name: each for name, each in kept.items() if os.access(name, os.F_OK)}
            write_whole(memory, msgpack.encode({edition: there}))


def _stamp(file: Path) -> str:
    facts = file.stat()
    return f"{facts.st_size} {facts.st_ctime_ns}"


def _read_ahead(files: list[Path]) -> Iterator[Usage]:
    if sum(file.stat().st_size for file in files) < _WORTH_A_PROCESS:
        yield from map(read_usage, files)
        return
    from concurrent.futures import ProcessPoolExecutor

    reader = ProcessPoolExecutor(1, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN))
    try:
        ahead = reader.map(_packed_usage, [file for at, file in enumerate(files) if at % 3], chunksize=8)
        for at, file in enumerate(files):
            yield msgpack.decode(next(ahead), type=Usage) if at % 3 else read_usage(file)
    finally:
        reader.shutdown(cancel_futures=True)


def _packed_usage(file: Path) -> bytes:
    return msgpack.encode(read_usage(file))  # several times faster than pickle
