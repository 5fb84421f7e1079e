"""Codex's rows as a transcript: rollouts, with or without the `payload` wrapper, and `codex exec --json`."""

import posixpath
import re
import shlex
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from health.transcripts.calls import Call, CallKind, CallOutcome, Said, Transcript, digest, text_of

_KINDS: dict[str, CallKind] = {
    **dict.fromkeys(
        ["update_plan", "view_image", "read_file", "list_dir", "grep_files", "web_search"], "read"
    ),
    **dict.fromkeys(["write_stdin", "wait", "wait_agent"], "wait"),
}
_SHELLS = ("shell", "shell_command", "exec_command", "local_shell", "container.exec", "command_execution")
_STREAMED_OUTCOMES: dict[str | None, CallOutcome] = {"failed": "error", "declined": "denied"}
_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)
_STRING = r'"(?:[^"\\\n]|\\.)*"'
# The `exec` tool takes JavaScript that calls the other tools. Only literal arguments can be known.
_JS_COMMAND = re.compile(rf"""exec_command\(\s*\{{\s*["']?cmd["']?\s*:\s*({_STRING})\s*[,}}]""")
_JS_PATCH = re.compile(r'"\*\*\* Begin Patch(?:[^"\\\n]|\\.)*"')
# Codex's own words, at the start of an output: it has no field for a refusal.
_DENIAL = re.compile(
    r"(Script failed\n.*\nOutput:\n+Script error:\n)?"
    r"(approval policy is \w+; reject|(exec command|patch) rejected|exec_command failed.*Rejected)"
)
_FAILURE = re.compile(
    r'^(?:Process exited with code|Exit code:) [1-9]|"exit_code": ?[1-9]|\AScript failed', re.M
)


class _Bare(Struct):
    """All that a row had before rollouts wrapped it in `payload`."""

    call_id: str | None = None
    name: str = ""
    role: str = ""
    content: Any = None
    arguments: Any = None
    output: Any = None


class _Item(_Bare):
    type: str = ""
    id: str | None = None
    input: str = ""
    action: Any = None
    cwd: str | None = None
    model: str | None = None
    # The rest are in `codex exec --json` only.
    text: str = ""
    command: Any = None
    aggregated_output: str | None = None
    status: str | None = None
    changes: Any = None
    tool: str = ""
    query: str = ""


class _Rollout(Struct):
    payload: _Item


class _Meta(_Rollout, tag="session_meta"): ...


class _Context(_Rollout, tag="turn_context"): ...


class _Response(_Rollout, tag="response_item"): ...


class _Compacted(Struct, tag="compacted"): ...


class _BareMessage(_Bare, tag="message"): ...


class _BareCall(_Bare, tag="function_call"): ...


class _BareOutput(_Bare, tag="function_call_output"): ...


class _Streamed(Struct):
    item: _Item


class _Started(_Streamed, tag="item.started"): ...


class _Completed(_Streamed, tag="item.completed"): ...


class _TurnStarted(Struct, tag="turn.started"): ...


Row = (
    (_Meta | _Context | _Response | _Compacted)
    | (_BareMessage | _BareCall | _BareOutput)
    | (_TurnStarted | _Started | _Completed)
)


class Reader:
    """Takes rows in order and keeps `transcript` up to date."""

    def __init__(self, transcript: Transcript) -> None:
        self.transcript = transcript
        self._calls: dict[str, Call] = {}
        self._turn = 0
        self._cwd = ""

    def take(self, row: Row) -> None:
        match row:
            case _Meta(payload=item) | _Context(payload=item):
                self._cwd = item.cwd or self._cwd
                if item.model and item.model not in self.transcript.models:
                    self.transcript.models.append(item.model)
            case _Response():
                self._response(row.payload)
            case _Bare():
                fields = {name: getattr(row, name) for name in _Bare.__struct_fields__}
                self._response(_Item(type=str(row.__struct_config__.tag), **fields))
            case _Streamed():
                self._streamed(row.item, done=isinstance(row, _Completed))
            case _Compacted() | _TurnStarted():
                self._turn += 1

    def _response(self, item: _Item) -> None:
        if item.type in _CALLS:
            given = item.action or item.arguments or item.input
            self._call(item.call_id or item.id or "", item.name or "local_shell", given)
        elif call := self._calls.get(item.call_id or ""):
            output = text_of(item.output)
            outcome: CallOutcome = "error" if _FAILURE.search(output) else "ok"
            self.transcript.answer(call, "denied" if _DENIAL.match(output) else outcome, output)
        elif item.role == "assistant":
            self.transcript.last_message, self.transcript.running = text_of(item.content), []
            self.transcript.tell(Said("assistant", text_of(item.content)))
        elif item.role == "user":
            self._turn += 1
            self.transcript.last_message, self.transcript.running = "", []
            self.transcript.tell(Said("user", text_of(item.content)))

    def _streamed(self, item: _Item, *, done: bool) -> None:
        if item.type == "agent_message":
            self.transcript.last_message = item.text
            if done:
                self.transcript.tell(Said("assistant", item.text))
        elif item.type in ("command_execution", "file_change", "mcp_tool_call", "web_search"):
            given = {
                "command": item.command,
                "changes": item.changes,
                "query": item.query,
                "with": item.arguments,
            }
            call_id = f"{self._turn}:{item.id}"  # ids restart on resume
            call = self._call(call_id, item.tool or item.type, given)
            if done:
                outcome = _STREAMED_OUTCOMES.get(item.status, "ok")
                self.transcript.answer(call, outcome, item.aggregated_output or "")

    def _call(self, call_id: str, tool: str, given: Any) -> Call:
        if call_id not in self._calls:
            self._calls[call_id] = call = _call(call_id, tool, given, self._turn, self._cwd)
            self.transcript.tell(call)
            self.transcript.running.append(call)
            self.transcript.last_message = ""
        return self._calls[call_id]


def _call(call_id: str, tool: str, given: Any, turn: int, cwd: str) -> Call:
    text = given if isinstance(given, str) else ""
    arguments = _json(text) if text.startswith("{") else given
    arguments = arguments if isinstance(arguments, dict) else {}
    scripts, patch = [], str(arguments.get("input", text)) if tool == "apply_patch" else ""
    if tool == "exec":
        scripts = [str(_json(literal) or "") for literal in _JS_COMMAND.findall(text)]
        patch = "\n".join([text, *(str(_json(literal)) for literal in _JS_PATCH.findall(text))])
    elif tool in _SHELLS:
        script = _script(arguments.get("cmd") or arguments.get("command"))
        scripts, patch = ([], script) if script.startswith("apply_patch") else ([script], "")
    writes = [path.strip() for path in _PATCHED.findall(patch)]
    if isinstance(arguments.get("changes"), list):
        writes = [str(change.get("path")) for change in arguments["changes"] if isinstance(change, dict)]
    return Call(
        id=call_id,
        tool=tool,
        kind="write" if writes else "shell" if scripts else _KINDS.get(tool, "other"),
        signature=digest(tool, {k: v for k, v in arguments.items() if k != "justification"} or text),
        subject="; ".join(scripts) or ", ".join(writes) or str(arguments.get("query") or text[:200]),
        turn=turn,
        cwd=posixpath.join(cwd, str(arguments.get("workdir") or "")),
        scripts=tuple(scripts),
        writes=tuple(writes),
    )


def _json(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return None


def _script(command: Any) -> str:
    """What the shell was given, without the `bash -lc` that Codex wraps it in."""
    words = [str(word) for word in command] if isinstance(command, list) else []
    if isinstance(command, str) and command.startswith(("/", "bash ")):
        with suppress(ValueError):
            words = shlex.split(command)
    if len(words) == 3 and words[0].endswith("sh") and words[1] in ("-c", "-lc"):
        return words[2]
    return command if isinstance(command, str) else shlex.join(words)
