"""The command line and the `config.toml` of one `codex exec`."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from fence import codex as fence
from ops.agents.codex.cli import CLI
from ops.agents.codex.managed import GATEWAY
from ops.agents.protocol import Request
from ops.agents.watching import GUARD
from ops.sandbox.hiding import lending
from pm import prompts
from pm.roles import roles


def arguments(request: Request, home: Path) -> list[str]:
    # Strict, because a setting of the fence that a later release ignored would open it silently.
    argv = ["exec", "--json", "--strict-config", "--ignore-rules", "--skip-git-repo-check"]
    if request.site:
        argv.append("--dangerously-bypass-hook-trust")  # the run's own home has one hook: the guard
    else:
        argv += ["--disable", "unbounded_connection_retries"]  # a short run must fail soon in an outage
    if request.schema is not None:
        (home / "schema.json").write_text(json.dumps(_strict(request.schema)))
        argv += ["--output-schema", str(home / "schema.json")]
    return argv


def write_config(request: Request, env: Mapping[str, str], home: Path, own_home: Path) -> None:
    settings = fence.no_tools()
    if site := request.site:
        homes = (home.resolve(), own_home.resolve())
        helpers = home.resolve() / "tmp"  # where Codex links the programs that its sandbox runs
        policy = lending(site.policy, CLI.program())
        policy = replace(policy, hidden=(*policy.hidden, *homes), lent=(*policy.lent, helpers))
        settings = fence.settings(policy, guard=GUARD, env=site.env)
        # Required, since Codex would otherwise go on without one and not say so.
        usual = {"command": "/bin/sh", "required": True, "default_tools_approval_mode": "approve"}
        settings["mcp_servers"] = {
            name: {**usual, "args": [str(file)], "startup_timeout_sec": 60}
            for name, file in site.servers.items()
        }
    settings |= {"model_reasoning_effort": request.effort, "analytics": {"enabled": False}}
    if request.model:
        settings["model"] = request.model
    if request.role:  # its text alone: Codex has one tool for reading and writing, and no limit on steps
        settings["developer_instructions"] = prompts.render("role", role=roles()[request.role])
    if url := env.get("OPENAI_BASE_URL"):
        gateway = {"name": "gateway", "base_url": url, "requires_openai_auth": True}
        settings |= {
            "model_provider": GATEWAY,
            "model_providers": {GATEWAY: gateway},
            "chatgpt_base_url": url,
        }
    lines = (f"{key} = {_toml(value)}\n" for key, value in settings.items())
    (home / "config.toml").write_text("".join(lines), encoding="utf-8")


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def _strict(schema: Any) -> Any:
    """The API takes a schema only if each object in it requires all its properties and allows no other."""
    if isinstance(schema, list):
        return [_strict(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    strict = {key: _strict(value) for key, value in schema.items()}
    if schema.get("type") == "object":
        strict |= {"required": list(schema.get("properties", ())), "additionalProperties": False}
    return strict
