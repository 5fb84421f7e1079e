"""What one job may touch. Each sandbox renders this one policy in its own terms."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Policy:
    copy: Path  # writable, but for its .git
    temp: Path  # writable and private; short, because sockets are made in it
    cache: Path  # writable and private
    hidden: tuple[Path, ...]  # unreadable; may lie above the three writable folders
    lent: tuple[Path, ...] = ()  # readable even when under a hidden folder
    hosts: tuple[str, ...] = ()
    ports: tuple[int, ...] = ()  # the job's own services, on loopback
    open_network: bool = False  # for setup alone
    unix_sockets: bool = False
