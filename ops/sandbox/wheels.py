"""Keeps what pip installed as wheels, since pip cannot install from its own cache without a network.

They are packed from the installed files, so they are the very packages that setup got, from whichever
registry, and nobody is asked for them again.
"""

import csv
import os
import re
import zipfile
from collections.abc import Iterable
from pathlib import Path

_TAG = re.compile(r"^Tag: (\w+)-(\w+)-([\w.]+)\s*$", re.MULTILINE)


def folder(cache: Path) -> Path:
    return cache / "wheels"


def keep_build_requirements(temp: Path, cache: Path) -> None:
    """With PIP_NO_CLEAN, pip leaves the environments in which it built packages in the temp folder."""
    keep(temp, temp.glob("pip-build-env-*/**/RECORD"), cache)


def keep(root: Path, files: Iterable[Path], cache: Path) -> None:
    """Pack each package from a registry that has its RECORD among `files`. Only `root` is read."""
    root = root.resolve()
    for record in files:
        info = record.parent
        installed = record.name == "RECORD" and info.parent.name in ("site-packages", "dist-packages")
        from_registry = installed and not (info / "direct_url.json").exists()
        if from_registry and _text(info / "INSTALLER", root).strip() == "pip":
            _pack(info, root, folder(cache.resolve()))


def _pack(info: Path, root: Path, wheels: Path) -> None:
    tags = _TAG.findall(_text(info / "WHEEL", root))
    tag = "-".join(".".join(sorted(set(part))) for part in zip(*tags, strict=True))
    wheel = wheels / f"{info.stem}-{tag}.whl"
    # An install script may have left links, and the runner writes outside the fence.
    if not tags or wheel.exists() or wheel.resolve() != wheel:
        return
    wheels.mkdir(exist_ok=True)
    listed = {
        os.path.normpath(row[0]) for row in csv.reader(_text(info / "RECORD", root).splitlines()) if row
    }
    with zipfile.ZipFile(
        wheel, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as archive:
        for path in sorted(listed):
            if "__pycache__" not in path and _is_inside(info.parent / path, root):
                # Programs and data lie three folders up, at the top of the environment.
                archive.write(info.parent / path, path.replace("../../../", f"{info.stem}.data/data/", 1))


def _text(file: Path, root: Path) -> str:
    return file.read_text(encoding="utf-8", errors="replace") if _is_inside(file, root) else ""


def _is_inside(file: Path, root: Path) -> bool:
    return file.is_file() and file.resolve().is_relative_to(root)
