"""What one job may touch. Each sandbox renders this one policy in its own terms.

Everything is readable and nothing is writable, except as a policy says. Where two of its paths lie one
inside the other, the inner one decides.
"""

import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Access = Literal["hidden", "read", "write"]
MACOS = sys.platform == "darwin"


@dataclass(frozen=True)
class Policy:
    copy: Path  # writable; its .git only with `git_writable`
    temp: Path  # writable and private; short, because sockets are made in it
    cache: Path  # writable and private
    hidden: tuple[Path, ...]  # unreadable; may lie above the three writable folders
    lent: tuple[Path, ...] = ()  # readable even when under a hidden folder
    hosts: tuple[str, ...] = ()
    ports: tuple[int, ...] = ()  # the job's own services, on loopback
    open_network: bool = False  # for setup alone
    git_writable: bool = False  # for an agent, which has a git directory of its own there
    unix_sockets: bool = False
    sockets: tuple[Path, ...] = ()  # where the machine's own sockets are; hidden from whatever may use one

    @property
    def writable(self) -> tuple[Path, ...]:
        return (self.copy, self.temp, self.cache)

    @property
    def destinations(self) -> tuple[str, ...]:
        """What a proxy lets through, each as `host`, `*.domain` or `host:port`."""
        return (*self.hosts, *(f"127.0.0.1:{port}" for port in self.ports))

    def layers(self, *, hide_sockets: bool) -> dict[Path, Access]:
        """Each path at which access changes, outermost first."""
        wanted: dict[Path, Access] = dict.fromkeys(self.hidden, "hidden")
        wanted.pop(Path(os.devnull), None)  # people send a history or a config file there
        wanted |= dict.fromkeys(self.sockets if hide_sockets else (), "hidden")
        wanted |= dict.fromkeys((*self.lent, self.copy / ".git"), "read")
        wanted |= dict.fromkeys(self.writable, "write")
        layers: dict[Path, Access] = {}
        above: list[Path] = []
        for path in sorted(wanted, key=lambda path: path.parts):
            above = [folder for folder in above if within(path, [folder])]
            if wanted[path] != (layers[above[-1]] if above else "read"):
                layers[path] = wanted[path]
                above.append(path)
        if self.git_writable:  # named, so that it cannot be moved away and a link put in its place
            layers[self.copy / ".git"] = "write"
        return layers


def within(path: Path, folders: Iterable[Path]) -> bool:
    parts = path.parts  # `is_relative_to` is many times slower, and a policy has hundreds of paths
    return any(parts[: len(folder.parts)] == folder.parts for folder in folders)


def admits(destinations: Iterable[str], host: str, port: int) -> bool:
    host = host.lower().removesuffix(".")
    names = (listed.lower().removesuffix(f":{port}") for listed in destinations)
    return any(host == name or (name.startswith("*.") and host.endswith(name[1:])) for name in names)
