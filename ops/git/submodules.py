"""Submodules in a copy: their files at the recorded commits, as contents, from the person's checkout.

One that the person has not initialised stays empty, as it is for them. A job cannot commit inside one.
"""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from ops.git.files import Files
from ops.git.objects import Objects
from ops.git.repository import Repository
from pm.errors import NightError


def fill(files: Files, checkout: Path) -> None:
    for inner, commit in _walk(files, checkout):
        if not inner.objects.sizes([commit]):
            raise NightError(
                f"The submodule {inner.folder.name} in {checkout} lacks its commit {commit[:12]}.",
                "Run `git submodule update --recursive` there.",
            )
        inner.show(commit)


def recorded(objects: Objects, commit: str, checkout: Path) -> Iterator[tuple[str, Objects, str]]:
    """The path, objects and commit of each submodule that `fill` would fill, at any depth."""
    for path, (mode, its) in objects.listing(commit).items() if (checkout / ".gitmodules").exists() else ():
        if mode == "160000" and (checkout / path / ".git").exists():
            inner = Repository(checkout / path).objects
            if not inner.missing(its):
                yield path, inner, its
                for deeper, store, at in recorded(inner, its, checkout / path):
                    yield f"{path}/{deeper}", store, at


def edited(files: Files, checkout: Path) -> list[str]:
    """The submodules whose tracked files have been changed in the copy."""
    changed = (inner.folder for inner, _ in _walk(files, checkout) if inner.modified())
    return [str(folder.relative_to(files.folder)) for folder in changed]


def empty(files: Files, checkout: Path) -> list[str]:
    return [path for path in files.submodules() if not (checkout / path / ".git").exists()]


def _walk(files: Files, checkout: Path) -> Iterator[tuple[Files, str]]:
    for path, commit in files.submodules().items():
        folder = files.folder / path
        initialised = (checkout / path / ".git").exists()
        if initialised and folder.is_dir() and folder.resolve() == files.folder.resolve() / path:
            index = files.index.with_name(f"index-{hashlib.sha256(os.fsencode(folder)).hexdigest()[:12]}")
            inner = Files(Repository(checkout / path).objects, folder, index)
            yield inner, commit
            yield from _walk(inner, checkout / path)
