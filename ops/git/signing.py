"""Making commits again with the person's signature. This runs their signing program, so no night does it."""

import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from ops.git.command import GitError, git
from ops.git.repository import Repository
from pm.errors import CannotDo

_FACTS = "%P%x00%ce%x00%an%x00%ae%x00%aI%x00%B"
_AUTHOR = ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE")


def remade(
    repository: Repository, tip: str, since: Sequence[str], reworded: Callable[[str], str], *, sign: bool
) -> str:
    """A new `tip`, with the same files. Other people's commits, and signed ones, stay if their parents do."""
    objects, night = repository.objects, repository.author()
    # A forge verifies a signature against the committer.
    person = {
        f"GIT_COMMITTER_{part}": repository.config(f"user.{part.lower()}") or night[f"GIT_COMMITTER_{part}"]
        for part in ("NAME", "EMAIL")
    }
    ours = (night["GIT_COMMITTER_EMAIL"], person["GIT_COMMITTER_EMAIL"])
    new: dict[str, str] = {}
    for commit, message in objects.log(tip, *(f"^{each}" for each in since)).items():
        parents, committer, *author, _ = objects.git("log", "-1", f"--format={_FACTS}", commit).split("\0")
        is_ours = committer in ours or "\nNight-Id: " in message
        headers = objects.git("cat-file", "commit", commit).partition("\n\n")[0]
        wanted = reworded(message)
        lacks = wanted != message or (sign and is_ours and "\ngpgsig" not in headers)
        if lacks or not new.keys().isdisjoint(parents.split()):
            after = [word for parent in parents.split() for word in ("-p", new.get(parent, parent))]
            made = ("-S" if sign else "--no-gpg-sign", *after, objects.tree(commit))
            new[commit] = _commit(repository, made, wanted, person | dict(zip(_AUTHOR, author, strict=True)))
    return new.get(tip, tip)


def _commit(repository: Repository, arguments: tuple[str, ...], message: str, env: dict[str, str]) -> str:
    with tempfile.TemporaryDirectory() as scratch, Path(scratch, "id").open("w+b") as printed:
        (file := Path(scratch, "message")).write_bytes(os.fsencode(message))
        try:
            options = {"env": env, "into": printed, "attached": sys.stdin.isatty()}  # for a passphrase
            git("commit-tree", "-F", file, *arguments, cwd=repository.path, **options)
        except GitError as error:
            raise CannotDo(
                f"A commit could not be signed in {repository.path}. {error.cause}",
                "Nothing was changed. See that `git commit` can sign there, or turn `commit.gpgSign` off.",
            ) from None
        printed.seek(0)
        return printed.read().decode().strip()
