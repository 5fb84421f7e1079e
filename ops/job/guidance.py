"""What an agent is told by day, for a job: the repository's guidance, and the person's own if they ask."""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ops.agents.cli import Cli
from ops.git.objects import Objects
from pm.book.schema import Charter, Repo
from pm.files import from_home
from pm.guidance import Guidance, decoded, read_guidance
from pm.text import first_few, one_line

_IMPORT = re.compile(r"(?<!\S)@(\S+\.md)\b")
_MOST_OWN_FILES = 20


def guidance_at(objects: Objects, commit: str) -> Guidance:
    """Read from git, so no link can lead outside."""
    return read_guidance(objects.listing(commit), lambda path: objects.read(f"{commit}:{path}"))


def own_instructions(cli: Cli, repo: Repo) -> dict[str, str]:
    """The person's files, and the markdown files that those import, each by its name."""
    files = [*_own(cli, cli.own_instructions), repo.path / "CLAUDE.local.md"]
    texts: dict[str, str] = {}
    for file in files:  # which grows
        with contextlib.suppress(OSError):
            is_markdown = file.resolve().suffix == ".md"  # a link in a checkout could lead to a key
            if is_markdown and len(texts) < _MOST_OWN_FILES and from_home(file) not in texts:
                texts[from_home(file)] = text = decoded(file.read_bytes())
                imports = map(os.path.expanduser, _IMPORT.findall(text))
                files += [(file.parent / name).resolve() for name in imports]
    return {name: text for name, text in texts.items() if text}


def left_out(charter: Charter, repo: Repo, cli: Cli, objects: Objects, commit: str) -> Iterator[str]:
    """What the agent has in this repository by day, and will not have at night."""
    guidance = guidance_at(objects, commit)
    for name in (".claude/settings.json", ".codex/config.toml"):
        if name.startswith(cli.config_folder) and objects.read(f"{commit}:{name}").strip():
            yield f"the hooks, permissions and other settings in {name}"
    if guidance.with_powers:
        yield f"the hooks and permissions in {_some(guidance.with_powers)}"
    if guidance.subagents and not cli.delegates:
        yield f"the agents {_some([agent.name for agent in guidance.subagents])}: {cli.name} has no subagents"
    named = {server.name.casefold() for server in repo.mcp_servers}
    by_day = [*_servers(objects.read(f"{commit}:.mcp.json")), *cli.own_servers(repo.path)]
    if servers := [name for name in dict.fromkeys(by_day) if name.casefold() not in named]:
        yield f"the MCP servers {_some(servers)}: `mcp_servers` runs one inside the fence"
    if not charter.own_instructions and (own := own_instructions(cli, repo)):
        yield f"your {_some(list(own))}: `own_instructions: on` brings them"
    folders = [folder for name in ("skills", "agents", "rules") for folder in _own(cli, name)]
    if filled := [from_home(folder) for folder in folders if any(folder.glob("[!.]*"))]:
        yield f"your own {_some(filled)}"


def _own(cli: Cli, name: str) -> list[Path]:
    """In the CLI's config folder, or else in its usual one."""
    folders = filter(None, (os.environ.get(cli.config_variable), f"~/{cli.config_folder}"))
    return [path for folder in folders if (path := Path(folder).expanduser() / name).exists()][:1]


def _servers(content: bytes) -> list[str]:
    with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
        servers: Any = json.loads(content)["mcpServers"]
        return list(map(str, servers))
    return []


def _some(names: list[str]) -> str:
    return one_line(first_few(names, 5), 320)
