"""Values as bytes, for another process of ours, which may run another Python. No class is in them."""

import pickle
from pathlib import Path
from typing import TypeVar

import msgspec

T = TypeVar("T")


def restore(flat: object, kind: type[T]) -> T:
    return msgspec.convert(flat, kind, builtin_types=[bytes], dec_hook=lambda _, text: Path(text))


def dumps(value: object) -> bytes:
    """Not JSON, which can hold neither a pack nor a file's name that is not UTF-8."""
    return pickle.dumps(msgspec.to_builtins(value, builtin_types=[bytes], enc_hook=str), protocol=5)


def loads(data: bytes, kind: type[T]) -> T:
    return restore(pickle.loads(data), kind)
