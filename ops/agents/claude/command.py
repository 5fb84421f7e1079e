"""The command line and the variables of one `claude -p`."""

import json
from collections.abc import Mapping

from fence import claude as fence
from ops.agents.claude.cli import CLI
from ops.agents.protocol import Request
from ops.agents.watching import GUARD
from ops.sandbox.hiding import lending
from pm import prompts
from pm.roles import roles

_UNATTENDED = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",  # no update or remote switch in the middle of a night
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",  # or the CLI outlives its result
}
_NO_TOOLS = ("--tools", "", "--permission-mode", "dontAsk", "--setting-sources", "", "--strict-mcp-config")
# The CLI's own ten retries take three minutes, which is too long for the canary, the judge or the planner.
_FEWER_RETRIES = {"CLAUDE_CODE_MAX_RETRIES": "4"}
_NOTHING_BUT_THE_PROMPT = {"CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1", "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1"}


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
        return [*argv, *_NO_TOOLS]
    policy = lending(site.policy, CLI.program())  # its sandbox runs helpers from inside the program
    settings = fence.settings(policy, guard=GUARD, withheld=[n for n in login if n not in site.env])
    return [*argv, "--settings", json.dumps(settings), *_with_roles(fence.arguments(policy), request.role)]


def _with_roles(fenced: list[str], name: str) -> list[str]:
    """A job runs as the role `name`, or else may delegate to any. A role gets no tool that the job lacks."""
    at = fenced.index("--tools") + 1
    offered = fenced[at].split(",")
    if name:
        role = roles()[name]
        narrowed = [*fenced[:at], ",".join(role.tools_among(offered)), *fenced[at + 1 :]]
        told = prompts.render("role", role=role)
        return [*narrowed, f"--max-turns={role.steps}", "--append-system-prompt", told]
    agents = {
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
    return [*fenced, "--agents", json.dumps(agents)]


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
