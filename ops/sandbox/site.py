"""A site: one job's copy with the fence around it, ready for commands and for an agent."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from msgspec.structs import replace as replace_fields

from fence.policy import Policy
from ops.sandbox import hiding, variables, wheels
from ops.sandbox.services import serving
from ops.sandbox.temp import private_temp, temp_root
from pm.book.schema import Charter, Repo
from pm.workspace import Workspace

Purpose = Literal["work", "setup", "resetup"]


@dataclass(frozen=True)
class Site:
    policy: Policy
    env: Mapping[str, str]  # all that a command in the copy sees; never an agent's login
    servers: Mapping[str, Path] = field(default_factory=dict)  # the sh script that starts each MCP server


@contextlib.contextmanager
def open_site(
    workspace: Workspace,
    charter: Charter,
    repo: Repo,
    folder: Path,
    *,
    hosts: Sequence[str] = (),
    lent: Sequence[Path] = (),
    purpose: Purpose = "work",
) -> Iterator[Site]:
    """Fence `folder/copy` for the block, with `folder/cache` as its cache. `hosts` are the order's own.

    `work` has the listed hosts and fresh services; one that does not start raises NightError. `setup` has
    the whole network and the registries' credentials. `resetup` has no credentials, and the whole network
    only if the order names hosts.
    """
    folder = folder.resolve()
    (folder / "cache").mkdir(exist_ok=True)
    with private_temp(f"{folder} {purpose}") as temp, contextlib.ExitStack() as running:
        site = plan_site(workspace, charter, repo, folder, temp, hosts=hosts, lent=lent, purpose=purpose)
        for service in repo.services if purpose == "work" else ():
            port = running.enter_context(serving(service, site.policy, site.env))
            told = variables.from_the_charter(service.env, {**site.env, "PORT": str(port)})
            site = Site(replace(site.policy, ports=(*site.policy.ports, port)), {**site.env, **told})
        yield site
        if purpose == "setup":
            wheels.keep_build_requirements(temp, folder / "cache")


def plan_site(
    workspace: Workspace,
    charter: Charter,
    repo: Repo,
    folder: Path,
    temp: Path,
    *,
    hosts: Sequence[str] = (),
    lent: Sequence[Path] = (),
    purpose: Purpose = "work",
) -> Site:
    """The site that `open_site` would open, before any service starts."""
    trusted = purpose == "setup"
    open_network = trusted or (purpose == "resetup" and bool(hosts))
    listed = () if purpose == "resetup" else tuple(dict.fromkeys((*hosts, *charter.network)))
    env = variables.of_the_person(credentials=trusted, proxies=open_network)
    env |= variables.of_the_job(folder / "cache", temp)
    if purpose == "work":
        env["UV_NO_SYNC"] = "1"  # or any edit of pyproject.toml sends `uv run` to the network
    elif not open_network:
        env |= variables.OFFLINE
    if trusted:
        env["PIP_NO_CLEAN"] = "1"  # see `wheels`
    elif (kept := wheels.folder(folder / "cache")).exists():
        env["PIP_FIND_LINKS"] = kept.as_uri()
        if not (open_network or listed):
            env["PIP_NO_INDEX"] = "1"
    env |= variables.from_the_charter(repo.env, env)
    every_repo = replace_fields(charter, repos=(*charter.repos, repo))
    hidden = (*hiding.hidden(workspace, every_repo, registries=trusted), temp_root())
    sockets = hiding.sockets()
    policy = Policy(
        copy=folder / "copy",
        temp=temp,
        cache=folder / "cache",
        hidden=hidden,
        lent=(*hiding.real(*lent), *hiding.toolchains(env["PATH"], hidden, sockets)),
        hosts=listed,
        open_network=open_network,
        unix_sockets=charter.unix_sockets,
        sockets=sockets,
    )
    return Site(policy, env)
