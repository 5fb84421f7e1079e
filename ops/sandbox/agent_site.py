"""What an agent's site has beyond a check's: a git that it can write, `night-deliver`, and MCP servers."""

import contextlib
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ops.sandbox import variables
from ops.sandbox.command import fenced_argv, proxied, run_fenced
from ops.sandbox.hiding import lending
from ops.sandbox.site import Site
from pm.book.schema import McpServer
from pm.files import write_whole

NO_GIT = Path(__file__).resolve().with_name("no-git")
_PROGRAMS = Path(__file__).resolve().with_name("agent-bin")


@contextlib.contextmanager
def for_an_agent(site: Site, servers: Sequence[McpServer] = ()) -> Iterator[Site]:
    """Only while the copy's `.git` is the agent's own: see `ops.git.agents_git`."""
    with contextlib.ExitStack() as stack:
        launchers = {}
        for server in servers:
            name = re.sub(r"[^A-Za-z0-9-]+", "_", server.name)  # as it may stand in a tool's name
            launchers[name] = site.policy.copy.with_name("mcp") / name  # where no job can write
            stack.enter_context(_launching(site, server, launchers[name]))
        site = _with_delivery(site)
        yield Site(replace(site.policy, git_writable=True), site.env, launchers)


def outbox(cache: Path) -> Path:
    return cache / "outbox"


def deliver(site: Site, log: Path) -> tuple[list[str], str]:
    """Make the changes that wait in the outbox. Returns the paths written, and any complaints."""
    run_fenced(_with_delivery(site), "night-deliver --apply", seconds=60, output=log)
    with log.open("rb") as printed:
        lines = os.fsdecode(printed.read(2**20)).splitlines()
    written = [line.removeprefix("wrote ") for line in lines if line.startswith("wrote ")]
    return written, " ".join(line for line in lines if not line.startswith("wrote "))


def _with_delivery(site: Site) -> Site:
    env = {
        "PATH": os.pathsep.join((site.env["PATH"], str(_PROGRAMS))),
        "NIGHT_COPY": str(site.policy.copy),
        "NIGHT_OUTBOX": str(outbox(site.policy.cache)),
    }
    return Site(lending(site.policy, _PROGRAMS), {**site.env, **env})


@contextlib.contextmanager
def _launching(site: Site, server: McpServer, launcher: Path) -> Iterator[None]:
    """A CLI starts its servers outside its sandbox. So it is given a script that starts one inside ours."""
    with proxied(site.policy, launcher) as (policy, proxies):
        env = {**site.env, **proxies, **variables.from_the_charter(server.env, site.env)}
        fenced = fenced_argv(policy, server.command, Path(os.devnull), proxies)
        argv = ["/usr/bin/env", "-i", *(f"{name}={value}" for name, value in env.items()), *fenced]
        write_whole(launcher, f"cd / && exec {shlex.join(argv)}\n")
        try:
            yield
        finally:
            launcher.unlink(missing_ok=True)
