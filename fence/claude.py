"""A policy in Claude Code's terms: its settings, its arguments and its variables.

Commands are held by the CLI's sandbox. The file tools run outside that, and are held by `dontAsk`, which
refuses whatever no rule allows. A rule that denied a hidden folder would also deny the copy inside it.
"""

import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from fence.policy import MACOS, Access, Policy

PRELUDE = Path(__file__).with_name("prelude.sh")
_TOOLS = ("Bash", "Read", "Edit", "Write", "Grep", "Glob", "Task")
_WEB_TOOLS = ("WebFetch", "WebSearch")
# What its sandbox mounts over in the copy on Linux, whether or not it exists. Folders end in a slash.
PLACEHOLDERS = (
    *(".bash_profile", ".bashrc", ".profile", ".zprofile", ".zshrc", ".gitconfig", ".gitmodules"),
    *(".ripgreprc", ".mcp.json", ".idea/", ".vscode/"),
    *(f".claude/{name}.json" for name in ("settings", "settings.local", "launch", "scheduled_tasks")),
    *(f".claude/{name}/" for name in ("agents", "commands", "hooks", "skills", "routines", "workflows")),
    *(".claude/output-styles/", ".claude/.cc-writes/", ".claude/loop.md"),
)
_LOGINS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_CUSTOM_HEADERS", "CLAUDE_CODE_OAUTH_TOKEN")
# All of a file but a leading comment mark is replaced, and no host is ever sent the real text.
_BLANK = {"mode": "mask", "extract": r"^#?([\s\S]+)", "onExtractNoMatch": "deny", "injectHosts": []}


def settings(
    policy: Policy, *, guard: Sequence[str], withheld: Sequence[str] = (), servers: Iterable[str] = ()
) -> dict[str, Any]:
    """For `--settings`. `guard` is the hook's argv; `withheld` names variables that commands must not see."""
    hook = {"type": "command", "command": shlex.join(guard), "timeout": 60, "onFailure": "block"}
    return {
        "permissions": _permissions(policy, servers),
        "sandbox": {
            "enabled": True,
            "failIfUnavailable": True,
            "allowUnsandboxedCommands": False,
            "filesystem": _filesystem(policy),
            "network": _network(policy),
            # pip and Go verify certificates through trustd. It can fetch URLs, so it comes only with hosts.
            "enableWeakerNetworkIsolation": MACOS and bool(policy.hosts),
            "credentials": {
                "envVars": [{"name": name, "mode": "deny"} for name in dict.fromkeys((*_LOGINS, *withheld))],
                "files": [{"path": str(path), **_BLANK} for path in _blanked(policy)],
            },
        },
        "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [hook]}]},
    }


def arguments(policy: Policy) -> list[str]:
    tools = (*_TOOLS, *(_WEB_TOOLS if policy.hosts else ()))
    return [
        *("--tools", ",".join(tools)),
        *("--add-dir", str(policy.copy)),
        *("--permission-mode", "dontAsk"),
        *("--setting-sources", ""),
        "--strict-mcp-config",
    ]


def environment(policy: Policy) -> dict[str, str]:
    """These go on top of the site's own variables."""
    return {
        "CLAUDE_CODE_TMPDIR": str(policy.temp),
        # It would read one outside the sandbox, through a link to anywhere. The prompt quotes them from git.
        "CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD": "0",
        "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",  # a folder outside the copy that the file tools may write
        "CLAUDE_ENV_FILE": str(PRELUDE),
        "NIGHT_PORTS": " ".join(map(str, policy.ports)) if not MACOS else "",
        # The CLI stages its own updates in this folder, so only its commands get the job's.
        "XDG_CACHE_HOME": str(Path.home() / ".cache"),
        "NIGHT_XDG_CACHE": str(policy.cache / "xdg"),
        "XDG_STATE_HOME": str(Path.home() / ".local/state"),
        "NIGHT_XDG_STATE": str(policy.cache / "state"),
        "NIGHT_XCRUN_DB": str(policy.temp / "xcrun_db") if MACOS else "",  # the CLI has one of its own
        "NIGHT_TOOLS_OF": str(policy.copy),
    }


def _permissions(policy: Policy, servers: Iterable[str]) -> dict[str, list[str]]:
    layers = _layers(policy)
    hidden = [path for path, access in layers.items() if access == "hidden"]
    lent = [path for path in policy.lent if not any(secret.is_relative_to(path) for secret in hidden)]
    web = [f"WebFetch(domain:{host})" for host in policy.hosts if ":" not in host]
    return {
        "allow": [
            "Bash",
            "Task",
            *(_rule(tool, path) for path in policy.writable for tool in ("Read", "Edit")),
            *(_rule("Read", path) for path in lent),
            *web,
            *(["WebSearch"] if policy.hosts else []),
            *(f"mcp__{name}" for name in servers),
        ],
        # This rule binds commands too. Without it the file tools still refuse `.git`, by themselves.
        "deny": [] if policy.git_writable else [_rule("Edit", policy.copy / ".git")],
    }


def _filesystem(policy: Policy) -> dict[str, list[str]]:
    layers = _layers(policy)
    git, blanked = policy.copy / ".git", _blanked(policy)
    read_only = [git / "config", git / "hooks"] if policy.git_writable else [git]
    return {
        "allowWrite": [str(path) for path, access in layers.items() if access == "write"],
        "denyWrite": [str(path) for path in (*read_only, *_opened_unasked())],
        "denyRead": [
            str(path) for path, access in layers.items() if access == "hidden" and path not in blanked
        ],
        "allowRead": [str(path) for path, access in layers.items() if access != "hidden" and path != git],
    }


def _blanked(policy: Policy) -> list[Path]:
    """Hidden files that read as a placeholder instead of failing, because yarn gives up on a failure."""
    files = ((Path.home() / name).resolve() for name in (".npmrc", ".yarnrc"))
    return [file for file in files if _layers(policy).get(file) == "hidden" and file.is_file()]


def _opened_unasked() -> list[Path]:
    """Folders that the CLI's sandbox leaves writable by itself. Every job would share them."""
    folders = [Path.home() / ".npm/_logs", Path("/tmp/claude")]
    if MACOS:  # a rule there also lets a command make the folder, or write in one that it cannot read
        return [path.resolve() for path in (*folders, Path.home() / ".claude/debug")]
    return [path for path in folders if path.exists()]


def _network(policy: Policy) -> dict[str, Any]:
    return {
        "allowedDomains": list(policy.destinations),
        "strictAllowlist": True,
        "allowLocalBinding": True,  # macOS; on Linux each command has a loopback of its own
        "allowAllUnixSockets": policy.unix_sockets and not MACOS,
        "allowUnixSockets": [str(path) for path in policy.writable if policy.unix_sockets],  # macOS
    }


def _layers(policy: Policy) -> dict[Path, Access]:
    return policy.layers(hide_sockets=policy.unix_sockets)


def _rule(tool: str, path: Path) -> str:
    """Two slashes make the path absolute; the rest is a gitignore pattern."""
    pattern = re.sub(r"([\\*?\[\]])", r"\\\1", str(path))
    return f"{tool}(/{pattern})" if path.is_file() else f"{tool}(/{pattern}/**)"
