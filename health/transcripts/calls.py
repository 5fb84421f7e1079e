"""What an agent did, whichever CLI recorded it. Of a tool's output, little but a digest is kept."""

import hashlib
import re
from typing import Literal

import msgspec
from msgspec import Struct

MAIN = ""  # the agent that was given the prompt, as opposed to its subagents

CallKind = Literal["shell", "write", "read", "wait", "other"]
CallOutcome = Literal["unanswered", "ok", "error", "denied"]

_END_OF_OUTPUT = 1500  # characters
_TIMING = re.compile(r"(?<![\d.])\d[\d.]* ?(?:m?s|seconds)\b|^Chunk ID: .*", re.MULTILINE)
_READ_ONLY = re.compile("Read-only file system|Device or resource busy|Operation not permitted")
_BLOCKED = re.compile(r"(?m)^deny network-outbound ((?:[a-z0-9-]{1,63}\.){1,8}[a-z][a-z0-9-]{1,62}):\d")
_QUOTED = re.compile(r"'([^'\s]{1,300})'")


class Call(Struct):
    id: str
    tool: str
    kind: CallKind
    signature: str  # equal for calls that ask for the same thing
    subject: str  # the command, path or pattern
    agent: str = MAIN
    turn: int = 0  # goes up when the agent is told something, or loses its context to compaction
    cwd: str = ""
    scripts: tuple[str, ...] = ()  # for the shell
    writes: tuple[str, ...] = ()  # with a file tool
    outcome: CallOutcome = "unanswered"
    answer: str = ""  # equal for outputs that differ only in their timings
    read_only: tuple[str, ...] = ()  # the paths that a command says it could not change
    blocked: tuple[str, ...] = ()  # the hosts that the sandbox says it kept a command from
    output: str = ""  # its two ends, and only in a conversation

    def __str__(self) -> str:
        return f"{self.tool}: {self.subject}" if self.subject else self.tool


class Said(Struct):
    role: Literal["user", "assistant"]
    text: str
    agent: str = MAIN


class Transcript(Struct):
    conversation: list[Said | Call] | None = None  # all in order, if it is wanted for reading
    calls: list[Call] = []
    models: list[str] = []  # that answered as the main agent
    last_message: str = ""  # the main agent's, if no call or prompt came after it
    running: list[Call] = []  # not finished when the main agent last spoke

    def tell(self, *steps: Said | Call) -> None:
        self.calls += [step for step in steps if isinstance(step, Call)]
        if self.conversation is not None:
            self.conversation += steps

    def answer(self, call: Call, outcome: CallOutcome, output: str) -> None:
        if self.conversation is not None:
            is_short = len(output) <= 2 * _END_OF_OUTPUT
            call.output = (
                output if is_short else f"{output[:_END_OF_OUTPUT]}\n[…]\n{output[-_END_OF_OUTPUT:]}"
            )
        call.outcome = "denied" if call.outcome == "denied" else outcome
        call.answer = digest(_TIMING.sub("", output))
        if call.kind == "shell" and _READ_ONLY.search(output):
            # Git cannot unlink such a file in any checkout that passes a change to it, which is no edit.
            lines = (line for line in output.splitlines() if "unable to unlink" not in line)
            call.read_only = tuple(_QUOTED.findall("\n".join(filter(_READ_ONLY.search, lines))))
        if call.kind == "shell":
            call.blocked = tuple(_BLOCKED.findall(output.partition("<sandbox_violations>")[2].lower()))
        self.running = [other for other in self.running if other is not call]


def digest(*values: object) -> str:
    return hashlib.blake2b(msgspec.json.encode(values, order="sorted"), digest_size=8).hexdigest()


def text_of(content: object) -> str:
    """The text in a message's content, which both CLIs give as a string or as a list of blocks."""
    if isinstance(content, list):
        return "\n".join(
            str(block["text"]) for block in content if isinstance(block, dict) and "text" in block
        )
    return content if isinstance(content, str) else ""
