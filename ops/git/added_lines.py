"""The lines that a file has gained, found without holding either side of it in memory."""

import tempfile
from collections.abc import Iterator
from typing import IO

from ops.git.objects import Objects

_LONGEST_LINE = 2**20  # bytes; a longer one is read in pieces
_BATCH = 2 * 2**20  # bytes


def added_lines(objects: Objects, old_blob: str | None, new_blob: str) -> Iterator[str]:
    """Those of `new_blob` that are nowhere in `old_blob`, in order."""
    with (
        tempfile.TemporaryFile(dir=objects.git_dir) as old,
        tempfile.TemporaryFile(dir=objects.git_dir) as new,
    ):
        objects.write_out(new_blob, new)
        if old_blob:
            objects.write_out(old_blob, old)
        known = set(map(hash, _blocks(old)))
        for batch in _batches(block for block in _blocks(new) if hash(block) not in known):
            added = set(batch)
            added.difference_update(_lines(old))
            yield from (line.decode(errors="replace") for line in batch if line in added)


def _lines(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    while line := file.readline(_LONGEST_LINE):
        yield line.rstrip(b"\r\n")


def _blocks(file: IO[bytes]) -> Iterator[tuple[bytes, ...]]:
    """Runs of lines. Their content says where each ends, so an edit leaves the later ones as they were."""
    block, size = [], 0
    for line in _lines(file):
        block.append(line)
        size += len(line) + 1
        if size > _BATCH or (len(block) > 64 and hash(line) % 256 == 0):
            yield tuple(block)
            block, size = [], 0
    yield tuple(block)


def _batches(blocks: Iterator[tuple[bytes, ...]]) -> Iterator[list[bytes]]:
    batch: list[bytes] = []
    size = 0
    for block in blocks:
        batch += block
        size += sum(map(len, block)) + len(block)
        if size > _BATCH:
            yield batch
            batch, size = [], 0
    yield batch
