"""The runner's own sandbox on this system, as the start of a command line."""

import shutil
import sys

from fence import bubblewrap, seatbelt
from fence.policy import Policy

LINUX = sys.platform == "linux"


def sandbox(policy: Policy, *, user: int | None = None) -> list[str]:
    if LINUX:
        return [shutil.which("bwrap") or "bwrap", *bubblewrap.arguments(policy, user=user)]
    return ["/usr/bin/sandbox-exec", *seatbelt.arguments(policy)]


def shell() -> str:
    """People try their commands in bash, so that is what runs them where there is one."""
    return shutil.which("bash") or "/bin/sh"
