"""What ordinary tools must be told inside a Mac's sandboxes, so that none of those has to be wider."""

import os
from pathlib import Path

_PROGRAMS = Path(__file__).resolve().with_name("macos-bin")


def variables(cache: Path, temp: Path) -> dict[str, str]:
    """Each of these tools would otherwise write in /tmp or /var/folders, whatever $TMPDIR says."""
    return {
        "TMPPREFIX": str(temp / "zsh"),  # here-documents
        "xcrun_db": str(temp / "xcrun_db"),  # Apple's git, make, cc and python3
        "CLANG_MODULE_CACHE_PATH": str(cache / "clang"),
        # Java also reaches 127.0.0.1 as ::ffff:127.0.0.1, which Seatbelt does not count as loopback.
        "JAVA_TOOL_OPTIONS": f"-Djava.io.tmpdir={temp} -Djava.net.preferIPv4Stack=true",
    }


def outside_the_fence(folder: Path) -> dict[str, str]:
    """For an agent's CLI. Apple's git starts whichever program this file names, so no job may write it."""
    return {"xcrun_db": str(folder / "xcrun_db")}


def search_path(path: str) -> str:
    """`path` with our `mktemp` before Apple's, and behind any that the person prefers."""
    folders = path.split(os.pathsep)
    if "/usr/bin" in folders:
        folders.insert(folders.index("/usr/bin"), str(_PROGRAMS))
    return os.pathsep.join(folders)
