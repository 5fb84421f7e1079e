"""A policy as bubblewrap's arguments: the runner's own sandbox on Linux."""

import os
from pathlib import Path

from fence.policy import Policy

_SCRATCH = Path("/tmp")  # hidden, but left writable, since many programs ignore $TMPDIR


def arguments(policy: Policy, *, user: int | None = None) -> list[str]:
    """What goes between `bwrap` and the command. `user` is the uid that the command believes it has."""
    argv = ["--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent", "--new-session"]
    if policy.open_network:
        argv += ["--share-net"]
    if user is not None:
        argv += ["--uid", str(user), "--gid", str(user)]
    argv += ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    sealed = []
    for path, access in policy.layers(hide_sockets=True).items():
        name = str(path)
        if access == "write":
            argv += ["--bind", name, name]
        elif access == "read":
            argv += ["--ro-bind-try", name, name]
        elif os.path.isdir(path):  # noqa: PTH112 - Path's own raises in a folder that we may not enter
            argv += ["--tmpfs", name]
            sealed += ["--remount-ro", name] if path != _SCRATCH else []
        elif os.path.exists(path):  # noqa: PTH110
            argv += ["--dev-bind", os.devnull, name]  # reads as empty, which no tool takes for an error
    return [*argv, *sealed, "--"]
