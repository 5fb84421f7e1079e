"""Claude Code's rows as a transcript: the on-disk form since 1.0, and `--output-format stream-json`."""

import re
from typing import Any

from msgspec import Struct, field

from health.transcripts.calls import MAIN, Call, CallKind, Said, Transcript, digest, text_of

_KINDS: dict[str, CallKind] = {
    "Bash": "shell",
    **dict.fromkeys(["Write", "Edit", "MultiEdit", "NotebookEdit"], "write"),
    **dict.fromkeys(["Read", "Grep", "Glob", "LS", "WebFetch", "WebSearch", "TodoWrite"], "read"),
    **dict.fromkeys(["BashOutput", "TaskOutput", "AgentOutputTool", "Monitor", "ScheduleWakeup"], "wait"),
}
_STOPPERS = ("KillBash", "KillShell", "TaskStop")
_SUBJECTS = ("command", "file_path", "notebook_path", "pattern", "url", "query", "description")

# Older versions record a denial only as these words of their own, at the start of an error.
_DENIAL = re.compile(
    r"(<tool_use_error>)?(The user doesn't want to (proceed|take)|Claude requested permissions to"
    r"|Permission to use .* has been denied|File is in a directory that is denied"
    r"|PreToolUse:\w+ hook (blocking )?error|\w+ operation blocked by hook)",
    re.DOTALL,
)
_BACKGROUNDED = re.compile(r"Command running in background with ID: (\w+)")
_NOTIFIED = re.compile(r"<(?:task|shell|agent)-id>(\w+)<")
_OVER = re.compile(r"<status>(completed|failed|killed|stopped)</status>")


class _Block(Struct):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    content: Any = None
    is_error: bool | None = None


class _Message(Struct):
    content: str | list[_Block] = ""
    id: str | None = None
    model: str | None = None


class _Decision(Struct):
    decision: str = ""


class _ResultMeta(Struct):
    id: str = ""
    permission_decision: _Decision | None = None
    call_ended: str = ""


class _Attachment(Struct):
    prompt: Any = None


class _Launch(Struct, rename="camel"):
    background_task_id: str | None = None
    is_async: bool = False
    agent_id: str | None = None


class _Row(Struct):
    uuid: str | None = None
    parent: str | None = field(default=None, name="parentUuid")
    cwd: str | None = None
    sidechain: bool = field(default=False, name="isSidechain")
    agent: str | None = field(default=None, name="agentId")
    parent_tool_use_id: str | None = None


class _Assistant(_Row, tag="assistant", kw_only=True):
    message: _Message


class _User(_Row, tag="user", kw_only=True):
    message: _Message
    decision: _Decision | None = field(default=None, name="permissionDecision")
    tool_result_meta: list[_ResultMeta] | None = None
    launch_on_disk: _Launch | list[Any] | str | None = field(default=None, name="toolUseResult")
    launch: _Launch | list[Any] | str | None = field(default=None, name="tool_use_result")


class _System(_Row, tag="system"):
    subtype: str = ""
    task_id: str = ""
    tool_use_id: str = ""


class _Attached(_Row, tag="attachment"):
    attachment: _Attachment | None = None


class _Queued(_Row, tag="queue-operation"):
    content: Any = None


Row = _Assistant | _User | _System | _Attached | _Queued


class Reader:
    """Takes rows in order and keeps `transcript` up to date."""

    def __init__(self, transcript: Transcript) -> None:
        self.transcript = transcript
        self._calls: dict[str, Call] = {}
        self._background: dict[str, Call] = {}  # by task id
        self._awaited: list[Call] = []  # the calls of the main agent's latest message
        self._message: str | None = None
        self._sidechains: dict[str | None, str] = {}
        self._turn = 0
        self._cwd = ""

    def take(self, row: Row) -> None:
        self._cwd = row.cwd or self._cwd
        agent = self._agent(row)
        match row:
            case _Assistant() if row.message.model != "<synthetic>":
                self._assistant(row.message, agent)
            case _User():
                self._user(row, agent)
            case _System(subtype="compact_boundary"):
                self._turn += 1
            case _System(subtype="task_notification"):
                self._background.pop(row.task_id, None)
            case _System(subtype="permission_denied") if row.tool_use_id in self._calls:
                self._calls[row.tool_use_id].outcome = "denied"
            case _Attached(attachment=_Attachment(prompt=told)) | _Queued(content=told) if told:
                self._told(text_of(told))

    def _agent(self, row: Row) -> str:
        if row.agent or not row.sidechain:
            return row.parent_tool_use_id or (row.sidechain and row.agent) or MAIN
        # Version 1 interleaves unnamed subagents in one file, each as a chain of rows.
        self._sidechains[row.uuid] = self._sidechains.get(row.parent) or row.uuid or "sidechain"
        return self._sidechains[row.uuid]

    def _assistant(self, message: _Message, agent: str) -> None:
        blocks = _blocks(message)
        new = [block for block in blocks if block.type == "tool_use" and block.id not in self._calls]
        calls = [self._call(block, agent) for block in new]
        self._calls |= {call.id: call for call in calls}
        self.transcript.tell(
            *(Said("assistant", block.text, agent) for block in blocks if block.text), *calls
        )
        if agent != MAIN:
            return
        if message.model and message.model not in self.transcript.models:
            self.transcript.models.append(message.model)
        if message.id is None or message.id != self._message:
            self._message, self._awaited = message.id, []
        self._awaited += calls
        said = "\n".join(block.text for block in blocks if block.text)
        self.transcript.last_message = "" if self._awaited else said or self.transcript.last_message
        unanswered = [call for call in self._awaited if call.outcome == "unanswered"]
        self.transcript.running = [*self._background.values(), *unanswered]

    def _call(self, block: _Block, agent: str) -> Call:
        given = block.input if isinstance(block.input, dict) else {}
        kind = _KINDS.get(block.name, "other")
        subject = next((str(given[key]) for key in _SUBJECTS if key in given), "")
        if block.name in _STOPPERS or kind == "wait":
            subject = next(
                (str(value) for key, value in given.items() if key.lower().endswith("id")), subject
            )
        if block.name in _STOPPERS:
            self._background.pop(subject, None)
        return Call(
            id=block.id,
            tool=block.name,
            kind=kind,
            signature=digest(block.name, subject.strip() if kind == "shell" else given),
            subject=subject,
            agent=agent,
            turn=self._turn,
            cwd=self._cwd,
            scripts=(subject,) if kind == "shell" else (),
            writes=(subject,) if kind == "write" else (),
        )

    def _user(self, row: _User, agent: str) -> None:
        for block in _blocks(row.message):
            if call := self._calls.get(block.tool_use_id):
                self._result(row, block, call)
            elif block.text and agent == MAIN:
                self._told(block.text)
                self.transcript.tell(Said("user", block.text))
                if not block.text.startswith(("<command-", "<local-command-", "Caveat:")):  # such as /exit
                    self.transcript.last_message = ""

    def _result(self, row: _User, block: _Block, call: Call) -> None:
        output = text_of(block.content)
        meta = next((meta for meta in row.tool_result_meta or [] if meta.id == call.id), _ResultMeta())
        if decision := row.decision or meta.permission_decision:
            denied = decision.decision == "reject"
        else:  # an interrupt is worded as a denial
            denied = (
                bool(block.is_error and _DENIAL.match(output)) and meta.call_ended != "stopped_during_run"
            )
        self.transcript.answer(call, "denied" if denied else "error" if block.is_error else "ok", output)
        launch = row.launch or row.launch_on_disk
        if isinstance(launch, _Launch) and (
            task := launch.agent_id if launch.is_async else launch.background_task_id
        ):
            self._background[task] = call
        elif call.kind == "shell" and (started := _BACKGROUNDED.match(output)):
            self._background[started[1]] = call
        elif call.kind == "wait" and _OVER.search(output):
            self._background.pop(call.subject, None)

    def _told(self, text: str) -> None:
        self._turn += 1
        for task in _NOTIFIED.findall(text):
            self._background.pop(task, None)


def _blocks(message: _Message) -> list[_Block]:
    return [_Block("text", message.content)] if isinstance(message.content, str) else message.content
