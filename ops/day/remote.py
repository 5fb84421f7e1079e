"""A conversation in tmux as the served page sees it, and what the page can do to it."""

import re
from dataclasses import dataclass
from pathlib import Path

from health.transcripts.calls import digest
from ops.day import conversations, questions, terminals
from ops.day.conversations import Conversation
from ops.day.place import Place, repo_around
from ops.day.questions import Question
from ops.day.terminals import Terminal
from pm.book.schema import Charter
from pm.errors import CannotDo, NightError
from pm.text import printable
from pm.workspace import Workspace


@dataclass(frozen=True)
class Remote:
    terminal: Terminal
    conversation: Conversation | None

    @property
    def name(self) -> str:
        return Path(self.terminal.folder).name

    @property
    def state(self) -> str:
        if not self.conversation:
            return "starting"
        recorded, status = self.conversation.state, self.conversation.status()[0]
        if recorded == "idle" and not self.conversation.prompts:
            return "ready"
        if self.conversation.shows_a_dialog():
            return "asking"
        if recorded in ("working", "asking"):
            return "interrupted" if status == "idle" else "working"
        return "done" if recorded == "idle" else "waiting for a reset"

    @property
    def questions(self) -> list[Question]:
        """Those that wait for an answer."""
        if not ((conversation := self.conversation) and conversation.shows_a_dialog()):
            return []
        return [each for each in questions.asked(conversation) if not questions.answer_to(conversation, each)]

    def question(self, id: str) -> Question:
        if not (found := next((each for each in self.questions if each.id == id), None)):
            raise CannotDo("That question has been answered, or has gone.", "Nothing was sent.")
        return found

    def screen(self) -> str:
        try:
            return self.terminal.screen()
        except NightError as error:
            return f"Its screen cannot be read. {error.cause}"

    def place(self, charter: Charter) -> Place:
        return Place(Path(self.terminal.folder), repo_around(charter, Path(self.terminal.folder)))

    def type(self, text: str) -> None:
        if not (line := printable(text).strip()):
            raise NightError("There is nothing to type.")
        if not self.conversation or self.conversation.shows_a_dialog():  # the Enter would say yes to it
            raise CannotDo("It is asking something, so nothing was typed.", "Answer that first.")
        if self.terminal.has_a_draft():  # such as the prompt that Esc puts back
            raise CannotDo(
                "There is text at its prompt already, so nothing was typed.", "Clear the line first."
            )
        self.terminal.paste(line)
        now = self.terminal.conversation()
        if not now or now.shows_a_dialog():
            raise CannotDo("It has just asked something, so the line was not sent.", "Answer that first.")
        self.terminal.press("Enter")

    def press(self, key: str, seen: str) -> None:
        """Esc only ever interrupts or declines, so it needs no screen that has stood still."""
        if key not in terminals.KEYS or (key != "Escape" and seen != seen_of(self.screen())):
            raise CannotDo("Its screen has changed, so the key was not pressed.", "Look again.")
        self.terminal.press(key)

    def allow(self, question: Question, answers: list[str]) -> None:
        """With one answer for each of its choices."""
        if not all(answers):
            raise NightError("A question has no answer.", "Choose or type one for each.")
        given = {choice.question: answer for choice, answer in zip(question.choices, answers, strict=True)}
        updated = question.input | ({"answers": given} if given else {})
        self._answer(question, {"behavior": "allow", "updatedInput": updated})

    def deny(self, question: Question, why: str) -> None:
        self._answer(question, {"behavior": "deny", "message": why or "The person said no."})

    def _answer(self, question: Question, decision: dict[str, object]) -> None:
        questions.give_answer(conversations.load(self.terminal.conversation_id), question, decision)

    def move(self, charter: Charter, account: str) -> None:
        if not account or account == self.terminal.account:
            raise CannotDo(f"It is on {self.terminal.account} already.")
        if not (self.conversation and self.conversation.prompts):
            raise CannotDo("There is no conversation to move yet.", "Give it a first prompt.")
        self.terminal.want_account(self.place(charter).require_payable(charter, account)[0].id)


def remotes(workspace: Workspace) -> list[Remote]:
    own = (each for each in terminals.running() if each.workspace == str(workspace.root))
    return [Remote(terminal, terminal.conversation()) for terminal in own]


def seen_of(screen: str) -> str:
    """Its words and its cursor, without what blinks or spins."""
    return digest(re.findall(r"\w+|❯", screen))
