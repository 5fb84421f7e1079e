"""Objects on their way between two repositories: a git bundle's pack, whose names travel beside it."""

import os
import tempfile
from collections.abc import Iterable

from ops.git.objects import Objects

_FEW = 100  # objects; so many are stored loose, as git does, or packs would pile up


def pack(objects: Objects, wanted: Iterable[str], had: Iterable[str]) -> bytes:
    """All that `wanted` leads to, and `had` does not. Either may name commits and trees."""
    revisions = "".join(f"{name}\n" for name in (*wanted, *(f"^{name}" for name in had)))
    with tempfile.TemporaryFile() as file:
        objects.git(
            "pack-objects", "-q", "--revs", "--stdout", "--delta-base-offset", stdin=revisions, into=file
        )
        file.seek(0)
        return file.read()


def unpack(objects: Objects, packed: bytes) -> None:
    is_small = int.from_bytes(packed[8:12]) < _FEW
    objects.git(
        *(("unpack-objects", "-q") if is_small else ("index-pack", "--stdin")), stdin=os.fsdecode(packed)
    )
