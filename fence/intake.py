"""Decides whether what a job changed may be accepted. It reads records of the changes, never the disk."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from fence import credentials, globs
from fence.check_scripts import check_scripts

_SUBMODULE_MODE = "160000"
_MAX_LINK_HOPS = 40  # where Linux gives up too
_SEARCHED_AT_ONCE = 2**20  # characters


@dataclass(frozen=True)
class Change:
    path: str  # from the repository's root; a rename is a deletion and an addition
    status: Literal["A", "M", "D"]
    mode: str  # git's, after the change
    size: int
    added_lines: Iterable[str] = field(repr=False)  # read once at most, since a file may be huge


@dataclass(frozen=True)
class Refusal:
    reason: Literal["frozen", "symlink", "submodule", "secret", "size"]
    path: str  # "" for the size of all the changes together
    message: str  # a sentence that names the path, and never holds a secret


def refusals(
    changes: Sequence[Change],
    *,
    frozen: Sequence[str],
    checks: Sequence[tuple[str, str]],
    links: Mapping[str, str],
    secret_allowlist: Sequence[str],
    max_file_bytes: int,
    max_total_bytes: int,
    mends: Sequence[str] = (),
) -> list[Refusal]:
    """Every reason not to accept the changes; none means that they may be.

    Each check is a command and its folder. Folders and globs start at the repository's root. `links` has
    the target of every symlink after the job. `mends` are globs of the checks' scripts that may change.
    """
    kept = [change for change in changes if change.status != "D"]
    programs = [script for command, folder in checks for script in check_scripts(command, folder)]
    scripts = {step for script in programs for step in _follow(script, links)[0]}
    scripts = {script for script in scripts if not globs.matching(mends, script)}
    return [
        *_frozen(changes, frozen, scripts),
        *_symlinks({change.path for change in changes}, links),
        *_submodules(kept),
        *_secrets([change for change in kept if change.size <= max_file_bytes], secret_allowlist),
        *_sizes(kept, max_file_bytes, max_total_bytes),
    ]


def _frozen(changes: Sequence[Change], frozen: Sequence[str], scripts: set[str]) -> Iterator[Refusal]:
    for change in changes:
        did = f"{change.path} was " + {"A": "added", "M": "changed", "D": "deleted"}[change.status]
        if glob := globs.matching(frozen, change.path):
            spared = [each[1:] for each in frozen[frozen.index(glob) :] if each.startswith("!")]
            but = f" except {', '.join(spared)}" if spared else ""
            yield Refusal("frozen", change.path, f"{did}, but the order freezes {glob}{but}.")
        elif change.path in scripts and change.status != "A":
            message = f"{did}, but it is the check's own script. Only an order's `Mends` can allow that."
            yield Refusal("frozen", change.path, message)


def _symlinks(changed: set[str], links: Mapping[str, str]) -> Iterator[Refusal]:
    # An old link counts too when a change on its way sends it somewhere new.
    for link in links:
        steps, fault = _follow(link, links)
        if fault and not changed.isdisjoint(steps):
            yield Refusal("symlink", link, f"{link} is a symlink that {fault}.")


def _follow(path: str, links: Mapping[str, str]) -> tuple[list[str], str | None]:
    """Each path that is passed on the way to `path`, as the kernel would go, and what is wrong with it."""
    steps: list[str] = []
    here: list[str] = []
    ahead = path.split("/")[::-1]
    hops = 0
    if path.startswith("/"):
        return steps, "leaves the repository"
    while ahead:
        name = ahead.pop()
        if name == "..":
            if not here:
                return steps, "leaves the repository"
            here.pop()
        elif name.casefold() == ".git":  # a Mac's disk ignores case
            return steps, "points into .git"
        elif name not in ("", "."):
            steps.append("/".join([*here, name]))
            target = links.get(steps[-1])
            if target is None:
                here.append(name)
                continue
            if target.startswith("/"):
                return steps, "leaves the repository"
            if (hops := hops + 1) > _MAX_LINK_HOPS:
                return steps, "goes round in a circle"
            ahead += target.split("/")[::-1]
    return steps, None


def _submodules(kept: list[Change]) -> Iterator[Refusal]:
    for change in kept:
        if change.mode == _SUBMODULE_MODE:
            message = f"{change.path} is a submodule or a nested repository, which a job may not add or move."
            yield Refusal("submodule", change.path, message)


def _secrets(kept: list[Change], allowlist: Sequence[str]) -> Iterator[Refusal]:
    for change in kept:
        if globs.matching(allowlist, change.path):
            continue
        found = (
            kind for text in _texts(change.added_lines) for kind in credentials.kinds_in(text, allowlist)
        )
        if kinds := dict.fromkeys(found):
            message = (
                f"{change.path} adds what looks like a credential ({', '.join(kinds)}). "
                "If it is none, put its value or the file's path in the charter's `secret_allowlist`."
            )
            yield Refusal("secret", change.path, message)


def _texts(lines: Iterable[str]) -> Iterator[str]:
    """Each begins with the end of the one before, since a private key spans lines."""
    held: list[str] = []
    size = 0
    for line in lines:
        held.append(line)
        size += len(line) + 1
        if size > _SEARCHED_AT_ONCE:
            yield (text := "\n".join(held))
            held, size = [text[-1000:]], 0
    if held:
        yield "\n".join(held)


def _sizes(kept: list[Change], max_file: int, max_total: int) -> Iterator[Refusal]:
    for change in kept:
        if change.size > max_file:
            message = f"{change.path} is {change.size:,} bytes, over the limit of {max_file:,} for one file."
            yield Refusal("size", change.path, message)
    if (total := sum(change.size for change in kept)) > max_total:
        yield Refusal("size", "", f"The changed files are {total:,} bytes, over the limit of {max_total:,}.")
