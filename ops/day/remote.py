"""A conversation in tmux as the served page sees it, and what the page can do to it."""

import re
from dataclasses import dataclass
from pathlib import Path

from health.transcripts.calls import digest
from ops.agents.claude import interactive
from ops.day import questions, terminals
from ops.day.conversations import Conversation
from ops.day.place import Place, repo_around
from ops.day.questions import Question
from ops.day.terminals import Terminal
from pm.book.schema import Charter
from pm.errors import CannotDo, NightError
from pm.text import printable
from pm.workspace import Workspace

_STATES = {"working": "working", "asking": "asking", "idle": "done", "limited": "waiting for a reset"}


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
        is_new = self.conversation.state == "idle" and not self.conversation.prompts
        return "ready" if is_new else _STATES[self.conversation.state]

    @property
    def question(self) -> Question | None:
        return questions.asked(self.conversation) if self.conversation else None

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
        if not self.conversation or self._shows_a_dialog():  # the Enter after the line would say yes to it
            raise CannotDo("It is asking something, so nothing was typed.", "Answer that first.")
        self.terminal.paste(line)
        now = self.terminal.conversation()
        if not now or (now.state == "asking" and now.since != self.conversation.since):
            raise CannotDo("It has just asked something, so the line was not sent.", "Answer that first.")
        self.terminal.press("Enter")

    def press(self, key: str, seen: str) -> None:
        """Esc only ever interrupts or declines, so it needs no screen that has stood still."""
        if key not in terminals.KEYS or (key != "Escape" and seen != seen_of(self.screen())):
            raise CannotDo("Its screen has changed, so the key was not pressed.", "Look again.")
        self.terminal.press(key)

    def answer(self, id: str, answers: list[str] | None, why_not: str = "") -> None:
        """With no `answers`, the answer is no."""
        question, conversation = self.question, self.conversation
        is_open = conversation and question and not questions.answer_to(conversation, question)
        if not (conversation and question and is_open and question.id == id and self._shows_a_dialog()):
            raise CannotDo("That question has been answered, or has gone.", "Nothing was sent.")
        if answers is None:
            questions.deny(conversation, question, why_not)
        elif len(answers) != len(question.choices) or not all(answers):
            raise NightError("A question has no answer.", "Choose or type one for each.")
        else:
            questions.allow(conversation, question, answers)

    def move(self, charter: Charter, account: str) -> None:
        if not account or account == self.terminal.account:
            raise CannotDo(f"It is on {self.terminal.account} already.")
        if not (self.conversation and self.conversation.prompts):
            raise CannotDo("There is no conversation to move yet.", "Give it a first prompt.")
        self.terminal.want_account(self.place(charter).require_payable(charter, account)[0].id)

    def _shows_a_dialog(self) -> bool:
        if not (conversation := self.conversation):
            return True
        said = interactive.shows_a_dialog(conversation.id, conversation.config_dir)
        return conversation.state == "asking" if said is None else said


def remotes(workspace: Workspace) -> list[Remote]:
    own = (each for each in terminals.running() if each.workspace == str(workspace.root))
    return [Remote(terminal, terminal.conversation()) for terminal in own]


def seen_of(screen: str) -> str:
    """Its words and its cursor, without what blinks or spins."""
    return digest(re.findall(r"\w+|❯", screen))
