"""`night-guard`: a PreToolUse hook that denies irreversible shell commands and warns of misleading ones.

It reads one hook event from stdin and prints a denial, a warning or nothing. It never answers "allow",
which would override the agent's own permission rules, and it writes no file. When it cannot do its job
it lets the command pass, but denies it with `--night`.

It starts before every shell command, so nothing on its path may import click, typing, dataclasses or pathlib.
"""

from __future__ import annotations

import json
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

USAGE = """\
Usage: night-guard [--night] < EVENT.json

  A PreToolUse hook for Claude Code. It denies shell commands that cause irreversible
  loss, and warns of those that mislead. To try a command: night fence explain 'CMD'

Options:
  --night  Judge for a job's private copy: local git passes, and a push or
           whatever the guard cannot read is denied.
  --help   Show this message and exit.
"""


def ruling(call: dict[str, Any], *, night: bool) -> tuple[bool, str] | None:
    """Whether a shell call is denied, and what the agent is told."""
    from fence.rules import judge  # here, so that a broken installation is a failure like any other

    script = call["tool_input"]["command"]
    if not isinstance(script, str):
        raise TypeError("the command is not text")
    if not (found := judge(script, night=night, cwd=call.get("cwd"))):
        return None
    return found.verdict == "deny", f"night-guard ({found.rule}): {found.reason}"


def answer(event: bytes, *, night: bool) -> dict[str, str] | None:
    call = json.loads(event)
    if call["tool_name"] != "Bash" or not (found := ruling(call, night=night)):
        return None
    denied, message = found
    return _denial(message) if denied else {"additionalContext": message}


def _denial(reason: str) -> dict[str, str]:
    return {"permissionDecision": "deny", "permissionDecisionReason": reason}


def main() -> int:
    args = sys.argv[1:]
    if args in (["--help"], ["-h"]):
        sys.stdout.write(USAGE)
        return 0
    night = args == ["--night"]
    if (args and not night) or sys.stdin.isatty():
        sys.stderr.write(USAGE)
        return 2  # blocks the call: a misspelt flag must not pass for the daytime guard
    try:
        output = answer(sys.stdin.buffer.read(), night=night)
    except Exception as error:
        failure = f"night-guard could not judge this call ({type(error).__name__})"  # its text may quote it
        print(failure, file=sys.stderr)
        output = _denial(f"{failure}, so at night it is denied.") if night else None
    if output:
        print(json.dumps({"hookSpecificOutput": {"hookEventName": "PreToolUse", **output}}))
    return 0


if __name__ == "__main__":
    sys.exit(main())
