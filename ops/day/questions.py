"""A question or a request for permission, on its way from the waiting hook to the page and back."""

import contextlib
from typing import Any

import msgspec
import psutil

from ops.day import store
from ops.day.conversations import QUESTIONS, Conversation

_ASKS = "AskUserQuestion"


class Option(msgspec.Struct):
    label: str
    description: str = ""


class Choice(msgspec.Struct, rename="camel"):
    question: str
    options: list[Option] = []
    multi_select: bool = False


class Question(msgspec.Struct):
    id: str  # when it was asked, in nanoseconds
    pid: int  # of the hook that waits for the answer
    tool: str
    input: dict[str, Any]

    @property
    def choices(self) -> list[Choice]:
        """None for a request for permission."""
        with contextlib.suppress(msgspec.ValidationError):
            return msgspec.convert(self.input.get("questions"), list[Choice]) if self.tool == _ASKS else []
        return []


def ask(conversation: Conversation, question: Question) -> None:
    store.write(_file(conversation, question), msgspec.json.encode(question).decode())


def asked(conversation: Conversation) -> list[Question]:
    """Oldest first. Tools that run side by side ask at once, though the terminal shows one at a time."""
    found = []
    for name in filter(str.isdecimal, store.names_in(conversation.file(QUESTIONS))):
        with contextlib.suppress(msgspec.DecodeError):
            found.append(
                msgspec.json.decode(store.read(conversation.file(f"{QUESTIONS}/{name}")), type=Question)
            )
    return [question for question in found if psutil.pid_exists(question.pid)]


def give_answer(conversation: Conversation, question: Question, decision: dict[str, Any]) -> None:
    store.write(_answer_file(conversation, question), msgspec.json.encode(decision).decode())


def answer_to(conversation: Conversation, question: Question) -> dict[str, Any]:
    return store.read_json(_answer_file(conversation, question))


def close(conversation: Conversation, question: Question) -> None:
    store.remove(_file(conversation, question))
    store.remove(_answer_file(conversation, question))


def close_about(conversation: Conversation, tool: str, input: dict[str, Any]) -> None:
    """The call has run, so somebody has answered. That may have added to its input."""
    for question in asked(conversation):
        if question.tool == tool and input | question.input == input:
            store.remove(_file(conversation, question))
            return


def _file(conversation: Conversation, question: Question) -> str:
    return conversation.file(f"{QUESTIONS}/{question.id}")


def _answer_file(conversation: Conversation, question: Question) -> str:
    return conversation.file(f"answer-{question.id}.json")
