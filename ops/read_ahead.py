"""Reading a large history of transcripts on two cores, in the order given.

A second process reads two files in three. The first reads the rest, as it also loads prices and adds up.
"""

import signal
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from msgspec import msgpack

from health.transcripts.usage import Usage, read_usage

_WORTH_A_PROCESS = 20_000_000  # bytes


def read_ahead(files: list[Path]) -> Iterator[Usage]:
    if sum(file.stat().st_size for file in files) < _WORTH_A_PROCESS:
        yield from map(read_usage, files)
        return
    reader = ProcessPoolExecutor(1, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN))
    try:
        ahead = reader.map(_packed_usage, [file for at, file in enumerate(files) if at % 3], chunksize=8)
        for at, file in enumerate(files):
            yield msgpack.decode(next(ahead), type=Usage) if at % 3 else read_usage(file)
    finally:
        reader.shutdown(cancel_futures=True)


def _packed_usage(file: Path) -> bytes:
    return msgpack.encode(read_usage(file))  # several times faster than pickle
