"""A policy in Codex's terms: the settings of its `config.toml`.

Its sandbox holds commands and patches alike. It has the whole network or none, so here it has none: a
policy's hosts and ports cannot be rendered, and a job that needs them must not start on Codex.
"""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from fence.claude import PRELUDE
from fence.codex_macos import with_the_way_open
from fence.policy import MACOS, Policy

PLACEHOLDERS = (".agents/", ".aws/", ".codex/")  # its sandbox mounts an empty folder at each on Linux
_ACCESS = {"hidden": "deny", "read": "read", "write": "write"}
# Each of these acts outside the sandbox, or keeps a turn going by itself.
_FEATURES_OFF = ("apps", "plugins", "browser_use", "computer_use", "image_generation", "view_image", "goals")


def settings(policy: Policy, *, guard: Sequence[str], env: Mapping[str, str]) -> dict[str, Any]:
    """`guard` is the hook's argv; `env` is all that commands see."""
    # Codex builds a mask for each hidden path on every command, and an absent one has nothing to hide.
    present = replace(policy, hidden=tuple(filter(os.path.lexists, policy.hidden)))
    layers = present.layers(hide_sockets=False)  # with the network off, no socket can be connected to
    if MACOS:
        layers = with_the_way_open(layers, policy.writable)
    hook = {"type": "command", "command": shlex.join(guard), "timeout": 60}
    # Not PATH itself, on which Codex looks for the programs that make its sandbox.
    tools = {"BASH_ENV": str(PRELUDE), "NIGHT_TOOLS_OF": str(policy.copy)}
    return _closed({":root": "read"} | {str(path): _ACCESS[access] for path, access in layers.items()}) | {
        "projects": {str(policy.copy): {"trust_level": "untrusted"}},  # so its .codex/ is ignored
        "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [hook]}]},
        # Both keep the person's shell profile, and what it exports, out. SHLVL does so for ~/.bashrc.
        "allow_login_shell": False,
        "shell_environment_policy": {"inherit": "none", "set": {"SHLVL": "1", **tools, **env}},
    }


def no_tools() -> dict[str, Any]:
    """No shell. The patch tool cannot be taken away, so it is left nothing to read or write."""
    return _closed({":minimal": "read"}, "shell_tool", "sleep_tool")


def _closed(filesystem: dict[str, str], *features_off: str) -> dict[str, Any]:
    return {
        "approval_policy": "never",
        "default_permissions": "night",
        "permissions": {"night": {"filesystem": filesystem, "network": {"enabled": False}}},
        "web_search": "disabled",
        "agents": {"enabled": False},  # a subagent spends in a rollout of its own, which nobody would count
        "features": dict.fromkeys((*_FEATURES_OFF, "shell_snapshot", *features_off), False),
        "skills": {"include_instructions": False, "bundled": {"enabled": False}},
        "project_doc_max_bytes": 0,  # the prompt quotes AGENTS.md already
    }
