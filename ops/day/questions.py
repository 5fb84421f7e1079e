"""A question or a request for permission, on its way from the waiting hook to the page and back."""

import contextlib
from typing import Any

import msgspec
import psutil

from ops.day import store
from ops.day.conversations import Conversation

_ASKS = "AskUserQuestion"


class Option(msgspec.Struct):
    label: str
    description: str = ""


class Choice(msgspec.Struct, rename="camel"):
    question: str
    options: list[Option] = []
    multi_select: bool = False


class Question(msgspec.Struct):
    id: str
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
    """It takes the place of any earlier one, whose dialog has gone."""
    store.write(conversation.file("question.json"), msgspec.json.encode(question).decode())


def asked(conversation: Conversation) -> Question | None:
    with contextlib.suppress(msgspec.DecodeError):
        question = msgspec.json.decode(store.read(conversation.file("question.json")), type=Question)
        waits = conversation.state == "asking" and psutil.pid_exists(question.pid)
        return question if waits else None
    return None


def allow(conversation: Conversation, question: Question, answers: list[str]) -> None:
    """With one answer for each of its choices."""
    given = {choice.question: answer for choice, answer in zip(question.choices, answers, strict=True)}
    updated = question.input | ({"answers": given} if given else {})
    _answer(conversation, question, {"behavior": "allow", "updatedInput": updated})


def deny(conversation: Conversation, question: Question, why: str) -> None:
    _answer(conversation, question, {"behavior": "deny", "message": why or "The person said no."})


def answer_to(conversation: Conversation, question: Question) -> dict[str, Any]:
    return store.read_json(conversation.file(f"answer-{question.id}.json"))


def close(conversation: Conversation, question: Question) -> None:
    if store.read_json(conversation.file("question.json")).get("id") == question.id:
        store.remove(conversation.file("question.json"))
    store.remove(conversation.file(f"answer-{question.id}.json"))


def _answer(conversation: Conversation, question: Question, decision: dict[str, Any]) -> None:
    store.write(conversation.file(f"answer-{question.id}.json"), msgspec.json.encode(decision).decode())
