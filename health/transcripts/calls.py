"""What an agent did, whichever CLI recorded it. Tool output is kept only as a digest."""

import hashlib
import re
from typing import Literal

import msgspec
from msgspec import Struct

MAIN = ""  # the agent that was given the prompt, as opposed to its subagents

CallKind = Literal["shell", "write", "read", "wait", "other"]
CallOutcome = Literal["unanswered", "ok", "error", "denied"]

_TIMING = re.compile(r"(?<![\d.])\d[\d.]* ?(?:m?s|seconds)\b|^Chunk ID: .*", re.MULTILINE)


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

    def __str__(self) -> str:
        return f"{self.tool}: {self.subject}" if self.subject else self.tool


class Transcript(Struct):
    calls: list[Call] = []
    models: list[str] = []  # that answered as the main agent
    last_message: str = ""  # the main agent's, if no call or prompt came after it
    running: list[Call] = []  # not finished when the main agent last spoke

    def answer(self, call: Call, outcome: CallOutcome, output: str) -> None:
        call.outcome = "denied" if call.outcome == "denied" else outcome
        call.answer = digest(_TIMING.sub("", output))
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
