"""A policy in plain words."""

import os

from fence.policy import Policy
from ops.sandbox.site import plan_site
from ops.sandbox.temp import temp_root
from ops.sandbox.wrap import LINUX
from pm.book.schema import Charter, Repo
from pm.files import from_home
from pm.workspace import Workspace


def any_jobs_policy(workspace: Workspace, charter: Charter) -> Policy:
    any_repo = Repo(name="", path=workspace.root)
    return plan_site(workspace, charter, any_repo, workspace.copies / "JOB", temp_root() / "JOB").policy


def describe(policy: Policy, charter: Charter) -> dict[str, list[str]]:
    """Headings, each with its lines. Of the hidden paths, only those that exist here are named."""
    layers = policy.layers(hide_sockets=False)
    hidden = [path for path, access in layers.items() if access == "hidden"]
    here = [path for path in hidden if os.access(path, os.F_OK)]
    services = [f"{service.name}, in {repo.name}" for repo in charter.repos for service in repo.services]
    sockets = "its own" if policy.unix_sockets else "none (`unix_sockets` allows its own)"
    sections = {
        "A job can write": [
            f"{from_home(policy.copy)}, where the agent has a .git of its own",
            *map(from_home, (policy.cache, policy.temp)),
        ],
        "It cannot read": [
            *map(from_home, here),
            f"{len(hidden) - len(here)} more paths, which do not exist here",
        ],
        "It can still read, for your toolchains": [
            from_home(path) for path in dict.fromkeys(policy.lent) if layers.get(path) == "read"
        ],
        "It can reach": [
            *policy.hosts,
            "the hosts in its order's Network",
            *(f"its own service {service}" for service in services),
            "ports that it opens itself" if LINUX else "every port on this machine",
            f"Unix sockets: {sockets}",
        ],
        "MCP servers, inside the same fence": [
            f"{server.name}, in {repo.name}" for repo in charter.repos for server in repo.mcp_servers
        ],
        "Setup, on your own commit, also has": ["the whole network", "your package registries' credentials"],
    }
    return {heading: lines for heading, lines in sections.items() if lines}
