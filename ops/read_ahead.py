"""Reading a large history of transcripts in a second process, while the first loads prices and adds up.

The two halves take about as long as each other, so more readers would cost memory and gain little.
"""

import signal
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from msgspec import msgpack

from health.transcripts.usage import Usage, read_usage

_WORTH_A_PROCESS = 20_000_000  # bytes


def read_ahead(files: list[Path]) -> Iterator[Usage]:
    if len(files) == 1 or sum(file.stat().st_size for file in files) < _WORTH_A_PROCESS:
        yield from map(read_usage, files)
        return
    reader = ProcessPoolExecutor(1, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN))
    try:
        for packed in reader.map(_packed_usage, files, chunksize=8):
            yield msgpack.decode(packed, type=Usage)
    finally:
        reader.shutdown(cancel_futures=True)


def _packed_usage(file: Path) -> bytes:
    return msgpack.encode(read_usage(file))  # several times faster than pickle
