"""On Linux, Claude Code's sandbox keeps a command from making certain files by mounting something there.

Where there is nothing, it mounts a device, on which `cp -r .` and `tar` fail. So the runner puts empty files
and folders there first, and the sandbox makes those read-only instead.
"""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from fence.claude import PLACEHOLDERS
from fence.policy import MACOS, Policy


@contextlib.contextmanager
def placed(policy: Policy) -> Iterator[None]:
    names = [] if MACOS else [*PLACEHOLDERS, *([".git/config.lock"] if policy.git_writable else [])]
    for name, path in _direct(policy.copy, names):
        with contextlib.suppress(OSError):  # it is there already
            path.parent.mkdir(exist_ok=True)
            if name.endswith("/"):
                path.mkdir()
            else:
                path.touch(0o444, exist_ok=False)
    try:
        yield
    finally:
        # Those that a crash left go too. Git checks out no file that is read-only, and no empty folder.
        for name, path in _direct(policy.copy, [*names, ".claude/"] if names else []):
            with contextlib.suppress(OSError):
                if name.endswith("/"):
                    path.rmdir()
                elif not (facts := path.lstat()).st_size and not facts.st_mode & 0o222:
                    path.unlink()


def _direct(copy: Path, names: list[str]) -> list[tuple[str, Path]]:
    """Without those behind a link, which could lead out of the copy."""
    return [(name, copy / name) for name in names if not (copy / name).parent.is_symlink()]
