"""Values as bytes, for another process of ours, which may run another Python. No class is in them."""

import pickle
from pathlib import Path
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")


def flatten(value: object) -> Any:
    return msgspec.to_builtins(value, builtin_types=[bytes], enc_hook=str)


def restore(flat: object, kind: type[T]) -> T:
    return msgspec.convert(flat, kind, builtin_types=[bytes], dec_hook=lambda _, text: Path(text))


def dumps(value: object) -> bytes:
    """Not JSON, which can hold neither a pack nor a file's name that is not UTF-8."""
    return pickle.dumps(flatten(value), protocol=5)


def loads(data: bytes, kind: type[T]) -> T:
    return restore(pickle.loads(data), kind)
