"""`night morning` at a terminal.

The lock is taken for each action and not in between, so a walk left open never costs a night. Merges are
made together at the end: taken one at a time, each would be a subset that has to be checked.
"""

import os
import sys
import termios
import tty
from collections.abc import Callable, Sequence
from typing import TypeVar

import click

from ops import decide
from ops.cli._morning import edit_message, print_decision, print_job
from ops.cli._output import say, warn
from ops.job.drop import drop
from ops.morning import acting, said
from ops.morning.accept import accept, undoing
from ops.morning.by_hand import open_folder
from ops.morning.merge import merge
from ops.morning.offers import Waiting, diff_of, waiting
from ops.morning.retry import start_over
from ops.morning.revise import revise
from ops.recovery.current import reading
from pm.decisions.page import Decision, open_decisions
from pm.errors import NightError
from pm.workspace import Workspace

T = TypeVar("T")
_KEYS = {
    "diff": "d",
    "merge": "m",
    "accept": "a",
    "answer": "a",
    "answer it": "w",
    "edit message": "e",
    "follow up": "f",
    "revise": "r",
    "start over": "n",
    "drop": "x",
    "open": "o",
    "park": "p",
    "skip": "s",
    "quit": "q",
}
_NOTES = {"revise": "What should change", "start over": "It will not see this work. A note for it"}


class Walk:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.jobs: dict[int, Waiting] = {}  # those that still wait, by their records' ids
        self.to_merge: set[int] = set()
        self.quit = False

    def through(self, jobs: Sequence[Waiting]) -> None:
        self.jobs = {each.job.id: each for each in jobs}
        for place, number in enumerate(list(self.jobs), 1):
            if number in self.jobs and not self.quit:
                say(f"\n{place} of {len(jobs)}")
                print_job(self.jobs[number])
                self._until_settled(self._job, number)
        left = (each for number, each in self.jobs.items() if number not in self.to_merge)
        skipped = {each.question.id for each in left if each.question}  # on their jobs' own screens
        for decision in open_decisions(self.workspace):
            if not self.quit and decision.id not in skipped:
                say()
                print_decision(decision)
                self._until_settled(self._decision, decision)
        self._merge()

    def _until_settled(self, ask: Callable[[T], bool], about: T) -> None:
        while True:
            try:
                if ask(about):
                    return
            except NightError as error:
                warn(f"{error.cause}\n{error.fix}".rstrip())

    def _job(self, number: int) -> bool:
        """Do one thing that the person asks, and say whether to go on to the next job."""
        if not (each := self.jobs.get(number)):
            return True
        job, name = each.job, each.name
        possible = {
            "answer it": each.question,
            "edit message": each.message,
            "revise": each.revisable,
            "start over": each.restartable,
        }
        verbs = [verb for verb in each.commands if verb != "retry"]
        action = self._choose(["diff", *verbs, *(verb for verb, offered in possible.items() if offered)])
        if action == "merge":
            self.to_merge.add(number)
        if action in ("merge", "skip", "quit"):
            return True
        if action == "answer it" and each.question:
            self._answer(each.question)
            return self._has_left(number)
        if action == "edit message":
            say(said.reworded_text(edit_message(self.workspace, name)))
            return self._has_left(number)
        note = _line(_NOTES[action]) if action in _NOTES else ""
        with acting(self.workspace) as current:
            if action == "open":
                say(f"It is in {open_folder(current, name)[1]}. Commit there, then accept it.")
                return False
            if action == "diff":
                diff = diff_of(current, job).rstrip("\n")
                say(f"{each.message}\n\n{diff}".lstrip() if diff else job.message or "It changed nothing.")
                return False
            if action == "accept":
                say(said.accepted_text(accept(current, [name], warn)))
            elif action == "drop":
                dropped = drop(current, [name], check=True, tell=warn)
                say(said.dropped_text(dropped, undoing(current, dropped)))
            elif action == "revise":
                say(said.revised_text(revise(current, name, note)))
            else:
                say(said.retried_text(start_over(current, job, name, note, warn)))
            self.jobs = {each.job.id: each for each in waiting(current)}
        return action != "accept"  # accepted work can now be merged

    def _decision(self, decision: Decision) -> bool:
        action = self._choose(["answer", "park"])
        if action == "answer":
            self._answer(decision)
        elif action == "park":
            with acting(self.workspace) as current:
                decide.park(current.workspace, decision.id)
        return True

    def _answer(self, decision: Decision) -> None:
        """Then offer what would bring the answer to work that is done."""
        text = _line("Your answer")
        with acting(self.workspace) as current:
            step = decide.next_step(current, decide.answer(current.workspace, decision.id, text))
        if not step:
            return
        say(step.prospect)
        action = self._choose([step.verb])
        if action == "follow up":
            say(said.follow_up_text(decide.follow_up(self.workspace, decision.id)))
        elif action == "revise":
            with acting(self.workspace) as current:
                say(said.revised_text(revise(current, step.name)))
            self._has_left(step.job.id)

    def _has_left(self, number: int) -> bool:
        """Look again at what waits, and say whether to go on from this job."""
        self.jobs = {each.job.id: each for each in waiting(reading(self.workspace))}
        return self.quit or number not in self.jobs

    def _choose(self, actions: list[str]) -> str:
        by_key = {_KEYS[action]: action for action in (*actions, "skip", "quit")}
        click.echo("  ".join(f"[{key}] {action}" for key, action in by_key.items()) + " ", nl=False)
        while (key := _key()) not in by_key:
            if key in ("", "\x04"):  # the terminal has gone, or Ctrl-D
                raise click.Abort
        say(by_key[key])
        self.quit = by_key[key] == "quit"
        return by_key[key]

    def _merge(self) -> None:
        if chosen := [each.name for number, each in self.jobs.items() if number in self.to_merge]:
            say()
            with acting(self.workspace) as current:
                everything = all(e.job.id in self.to_merge for e in waiting(current) if e.job.accepted)
                say(said.merged_text(merge(current, [] if everything else chosen, check=True, tell=warn)))


def _key() -> str:
    """Not `click.getchar`, which throws away a key that was typed ahead."""
    terminal = sys.stdin.fileno()
    before = termios.tcgetattr(terminal)
    try:
        tty.setcbreak(terminal, termios.TCSANOW)
        return os.read(terminal, 1).decode(errors="replace")  # not folded: the up arrow ends in `A`
    finally:
        termios.tcsetattr(terminal, termios.TCSANOW, before)


def _line(question: str) -> str:
    return str(click.prompt(question, default="", show_default=False)).strip()
