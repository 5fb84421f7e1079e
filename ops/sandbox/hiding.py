"""What the fence hides on this machine, and what it must lend back for toolchains to run."""

import contextlib
import glob
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from fence import stores
from fence.policy import Policy, within
from pm.book.schema import Charter
from pm.checkouts import checkouts
from pm.errors import NightError
from pm.qmd.folders import knowledge_folders, read_collections
from pm.workspace import Workspace, state_folder

_SOCKET_FOLDERS = ("/run", "/var/run", "/tmp", "/var/tmp")


def hidden(workspace: Workspace, charter: Charter, *, registries: bool) -> tuple[Path, ...]:
    """Real paths, which need not exist. `registries` leaves the package registries' credentials readable."""
    named = [*charter.deny_read, *(account.config_dir for account in charter.accounts)]
    named += [str(account.token_file) for account in charter.accounts if account.token_file]
    trackers = [dials for repo in charter.repos for dials in (repo.forge, repo.linear) if dials]
    named += [str(dials.token_file) for dials in trackers if dials.token_file]
    return real(
        state_folder(),
        workspace.root,
        *(path for repo in charter.repos for path in checkouts(repo.path)),
        *(path for name in named if name for path in _matches(name, workspace.root)),
        *_notes(workspace, charter),
        *_stores(stores.SECRETS, stores.MOVED_SECRETS),
        *([] if registries else _stores(stores.REGISTRIES, stores.MOVED_REGISTRIES)),
    )


def sockets() -> tuple[Path, ...]:
    """The usual folders of sockets, and each socket that listens elsewhere now. Linux hides them by path."""
    if sys.platform != "linux":
        return ()
    folders = real(*map(Path, _SOCKET_FOLDERS))
    rows = (line.split(maxsplit=7) for line in Path("/proc/net/unix").read_bytes().splitlines())
    bound = {Path(os.fsdecode(row[7])) for row in rows if len(row) == 8 and row[7].startswith(b"/")}
    home = real(Path.home())  # is lent back when it lies in one of the folders
    elsewhere = (path for path in real(*bound) if within(path, home) or not within(path, folders))
    return (*folders, *filter(_is_socket, elsewhere))


def toolchains(search_path: str, hidden: tuple[Path, ...], sockets: tuple[Path, ...]) -> tuple[Path, ...]:
    """What programs need that would otherwise vanish with a folder above it. Never a hidden path itself."""
    needed = [Path(sys.prefix), Path("/etc/resolv.conf")]  # our own environment holds the pinned CLIs
    for folder in map(Path, search_path.split(os.pathsep)):
        installation = any(os.access(folder.parent / part, os.F_OK) for part in ("pyvenv.cfg", "versions"))
        installation |= os.access(folder.parent / "lib/node_modules", os.F_OK)
        top = real(folder.parent)
        whole = installation and not any(within(path, top) for path in hidden)
        needed.append(folder.parent if whole else folder)
    home = Path.home().resolve()
    if within(home, sockets) and not within(home, hidden):
        needed.append(home)
    return _covered(needed, (*hidden, *sockets))


def lending(policy: Policy, program: Path) -> Policy:
    """`policy` with `program` readable, even if it lies in a hidden folder."""
    return replace(policy, lent=(*policy.lent, *_covered([program], (*policy.hidden, *policy.sockets))))


def _covered(paths: list[Path], folders: tuple[Path, ...]) -> tuple[Path, ...]:
    """Those of `paths`, and of the real paths behind them, that exist somewhere below `folders`."""
    inside = (path for path in dict.fromkeys((*paths, *real(*paths))) if within(path, folders))
    return tuple(path for path in inside if os.access(path, os.F_OK) and path.resolve() not in folders)


def real(*paths: Path) -> tuple[Path, ...]:
    return tuple(dict.fromkeys(Path(os.path.realpath(path)) for path in paths))


def _notes(workspace: Workspace, charter: Charter) -> list[Path]:
    """They reach a job only as quoted in its prompt. Hiding the whole home would take the toolchains too."""
    folders = knowledge_folders(workspace, charter)
    if charter.qmd:
        with contextlib.suppress(NightError):  # the night's report says so
            folders += [each.folder for each in read_collections().values()]
    return [folder for folder in folders if not within(Path.home().resolve(), [folder])]


def _stores(names: list[str], variables: Iterable[str]) -> Iterator[Path]:
    yield from map(Path.home().joinpath, names)
    for variable, usual in stores.MOVED_FOLDERS.items():
        if moved := os.environ.get(variable):
            yield from (Path(moved, name.removeprefix(usual)) for name in names if name.startswith(usual))
    for variable in variables:
        yield from (
            Path(part).expanduser() for part in os.environ.get(variable, "").split(os.pathsep) if part
        )


def _matches(name: str, root: Path) -> list[Path]:
    """A path as the charter spells it, and whatever it matches as a glob."""
    pattern = os.path.expanduser(os.path.expandvars(name)).removesuffix("/**")  # noqa: PTH111
    matches = glob.glob(pattern, root_dir=root, recursive=True, include_hidden=True)  # noqa: PTH207
    return [root / path for path in (pattern, *matches)]


def _is_socket(path: Path) -> bool:
    with contextlib.suppress(OSError):
        return stat.S_ISSOCK(path.stat().st_mode)
    return False
