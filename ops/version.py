"""What tells one version of the product from another: its code, since main has no version numbers."""

import hashlib
from pathlib import Path

_ROOT = Path(__file__).parent.parent


def code_digest(*rooms: str) -> str:
    digest = hashlib.sha256()
    for room in rooms:
        for file in sorted((_ROOT / room).rglob("*")):
            if file.suffix in (".py", ".sh", ".sb") and not file.is_relative_to(_ROOT / "ops/plugin"):
                digest.update(file.read_bytes())
    return digest.hexdigest()
