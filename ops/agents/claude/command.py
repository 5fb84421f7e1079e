"""The command line and the variables of one `claude -p`."""

import json
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from fence import claude as fence
from fence import stores
from fence.policy import Policy, within
from ops.agents.claude import billing, logins
from ops.agents.claude.cli import CLI, OWN_ROUTE
from ops.agents.claude.settings import under_the_servers
from ops.agents.protocol import Request
from ops.agents.watching import GUARD
from ops.sandbox.hiding import lending, real
from pm import prompts
from pm.files import write_whole
from pm.roles import roles

_UNATTENDED = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",  # no update or remote switch in the middle of a night
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",  # or the CLI outlives its result
    "NIGHT_UNATTENDED": "1",  # with this, `night-hook` does nothing
}
_LONGEST_ARGUMENT = 100_000  # Linux takes none over 128 KiB
_NO_TOOLS = ("--tools", "", "--permission-mode", "dontAsk", "--setting-sources", "", "--strict-mcp-config")
# The CLI's own ten retries take three minutes, which is too long for the canary, the judge or the planner.
_FEWER_RETRIES = {"CLAUDE_CODE_MAX_RETRIES": "4"}
_NOTHING_BUT_THE_PROMPT = {
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",
    "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS": "1",  # or it sends the workspace's branch, status and commits
}


def arguments(request: Request, login: Mapping[str, str]) -> list[str]:
    argv = [
        *("-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"),
        "--include-partial-messages",  # so that a long response is not taken for silence
        f"--model={request.model or CLI.default_model}",
        f"--effort={request.effort}",
        f"--max-budget-usd={request.budget_usd}",
    ]
    if request.schema is not None:
        argv += ["--json-schema", json.dumps(request.schema)]
    if not (site := request.site):
        helpers = _helpers(login, job_variables=[])
        return [*argv, *(["--settings", json.dumps(helpers)] if helpers else []), *_NO_TOOLS]
    policy = lending(site.policy, CLI.program())  # its sandbox runs helpers from inside the program
    policy = _hiding_the_login(policy, login)
    withheld = [name for name in login if name not in site.env]
    withheld += [name for imposed in logins.imposed(login).values() for name in imposed]
    settings = fence.settings(policy, guard=GUARD, withheld=withheld, servers=site.servers)
    the_jobs = [name for name, value in site.env.items() if value != login.get(name)]
    settings |= _helpers(login, [name for name in the_jobs if name not in ("PATH", "HOME", "USER")])
    if OWN_ROUTE in login:  # a made-up login is sent no settings, yet the probe must try the real ones
        settings = under_the_servers(settings, logins.config_folder(login))
    if site.servers:
        servers = {name: {"command": "/bin/sh", "args": [str(file)]} for name, file in site.servers.items()}
        argv += ["--mcp-config", json.dumps({"mcpServers": servers})]
    return [*argv, "--settings", json.dumps(settings), *_with_roles(fence.arguments(policy), request)]


def _helpers(login: Mapping[str, str], job_variables: list[str]) -> dict[str, str]:
    """The settings that run the person's login commands.

    The CLI runs them outside the sandbox, so they leave the copy and the job's caches, where an agent could
    plant a program. Their text stays off the command line and their errors out of the log: either may hold
    a key.
    """
    names = " ".join(filter(str.isidentifier, job_variables))
    leave = f'exec 2>/dev/null; cd || exit; unset OLDPWD {names}; PATH=${{PATH#"$NIGHT_NO_GIT:"}}'
    return {key: f'{leave}; eval "${name}"' for key, name in billing.HELPERS.items() if name in login}


def _hiding_the_login(policy: Policy, login: Mapping[str, str]) -> Policy:
    """The settings may be a link to elsewhere, and may name files that the person's shell does not."""
    names = (*stores.MOVED_SECRETS, *billing.FILES)
    named = (os.path.expanduser(login.get(name, "")) for name in names)  # noqa: PTH111 (it never raises)
    files = real(logins.own_settings(login), *(Path(file) for file in named if file.startswith("/")))
    return replace(policy, hidden=(*policy.hidden, *(f for f in files if not within(f, policy.hidden))))


def _with_roles(fenced: list[str], request: Request) -> list[str]:
    """A job runs as its role, or else may delegate to any. A role gets no tool that the job lacks."""
    at = fenced.index("--tools") + 1
    offered = fenced[at].split(",")
    if request.role:
        role = roles()[request.role]
        narrowed = [*fenced[:at], ",".join(role.tools_among(offered)), *fenced[at + 1 :]]
        told = prompts.render("role", role=role)
        return [*narrowed, f"--max-turns={role.steps}", "--append-system-prompt", told]
    agents: dict[str, dict[str, object]] = {
        role.name: {
            "description": role.description,
            "prompt": role.text,
            "model": role.model,
            "effort": role.effort,
            "tools": role.tools_among(offered),
            "maxTurns": role.steps,
        }
        for role in roles().values()
    }
    for own in request.subagents:
        agents[own.name] = {"description": own.description, "prompt": own.text, "model": own.model}
        agents[own.name] |= {"disallowedTools": own.without} | ({"tools": own.tools} if own.tools else {})
    if len(text := json.dumps(agents)) < _LONGEST_ARGUMENT:
        return [*fenced, "--agents", text]
    write_whole(file := request.records.absolute() / "agents.json", text)
    return [*fenced, "--agents", str(file)]


def message(prompt: str) -> str:
    """Marked as not typed. Otherwise an `@path` in a check's output attaches that file, past the fence."""
    said = {"type": "user", "message": {"role": "user", "content": prompt}, "client_composed": True}
    return json.dumps(said) + "\n"


def environment(request: Request, login: Mapping[str, str]) -> dict[str, str]:
    if not (site := request.site):
        return _FEWER_RETRIES | dict(login) | _UNATTENDED | _NOTHING_BUT_THE_PROMPT
    command_ms = str(round(request.charter.command_timeout_minutes * 60_000))
    return {
        **login,
        **site.env,
        **{name: login[name] for name in ("HOME", "USER") if name in login},  # they locate the login
        **fence.environment(site.policy),
        **_UNATTENDED,
        "BASH_DEFAULT_TIMEOUT_MS": command_ms,
        "BASH_MAX_TIMEOUT_MS": command_ms,
    }
