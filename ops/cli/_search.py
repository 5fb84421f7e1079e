"""The search for one repository's commands, as `night init` shows it."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import click
from msgspec.structs import replace

from ops.setup.layout import lay_out
from ops.setup.project import Suggestion
from pm.book.schema import Charter, Repo
from pm.errors import NightError
from pm.quota.roster import NoAccount
from pm.text import code, dollars, plural, printable
from pm.workspace import Workspace

if TYPE_CHECKING:
    from ops.job.try_repository import Step

_AGENT_USD = 0.5
_VERDICTS = {
    "proved": "The check passes, and fails when a source file is broken.",
    "green": "The check passes but was not seen to fail, so it may accept broken work. Give orders a Check.",
    "red": "No check passed. No order gets done while it fails in this way. Mend `check` in pm/CHARTER.md.",
    "no-setup": "No job can start there until the sandbox, its `setup` and any `services` work.",
}


@dataclass
class Search:
    workspace: Workspace
    charter: Charter
    repo: Repo
    suggestions: list[Suggestion]
    show: Callable[[str], None]
    verdict: str = "untried"
    steps: list["Step"] = field(default_factory=list)

    def untried(self) -> str:
        first = self.suggestions[0]
        said = f"{self.repo.name}: {first.source} suggested its setup and check, which were not tried."
        more = ", ".join(map(code, (*first.lints, *first.formats[:1])))
        return f"{said} It also uses {more}, left out until tried." if more else said

    def prove(self) -> None:
        from ops.setup.prove import prove

        if not self.suggestions:
            self.show(f"{self.repo.name}: nothing to go by. Write its `setup` and `check` in pm/CHARTER.md.")
            return
        self.show(f"{self.repo.name}: trying inside the fence")
        proof = prove(self.workspace, self.charter, self.repo, self.suggestions, self._tell)
        self.repo, self.verdict = proof.repo, proof.verdict
        self.show(f"  {_VERDICTS[proof.verdict]}")

    def converse(self) -> None:
        if self.suggestions:
            self._offer_trial()
        else:
            self.show(f"{self.repo.name}: nothing to go by.")
        if self.verdict in ("red", "no-setup") or not any(each.check for each in self.suggestions):
            self._offer_agent()
        before = self.repo
        self.show("Enter accepts a command.")
        setup = _ask("Setup, to ready a fresh copy", before.setup)
        check = _ask("Check, to tell that a job is done", before.check)
        format = _ask("Format, before the check", before.format) if before.format else ""
        self.repo = replace(before, setup=setup, check=check, format=format)
        is_new = (setup or check) and (setup, check) != (before.setup, before.check)
        if is_new and click.confirm("  Try them inside the fence now?", default=True):
            self.suggestions = [Suggestion(setup=setup, check=check)]
            self.prove()

    def _offer_trial(self) -> None:
        first, others = self.suggestions[0], len(self.suggestions) - 1
        self.show(f"{self.repo.name}: {first.source} suggested")
        for command in filter(None, (first.setup, first.check, *first.lints, *first.formats)):
            self.show(f"    {command}")
        or_others = ", or others if they fail," if others else ""
        if click.confirm(f"  Try these{or_others} inside the fence?", default=True):
            self.prove()

    def _offer_agent(self) -> None:
        from ops.setup.ask_agent import ask_agent

        question = f"  Have {self.charter.agent} propose commands, with a budget of {dollars(_AGENT_USD)}?"
        if not click.confirm(question, default=False):
            return
        lay_out(self.workspace, [])  # the logbook counts what it costs
        failures = [f"{step.subject}\n{step.cause}" for step in self.steps if not step.ok]
        try:
            proposed = ask_agent(self.workspace, self.repo, _AGENT_USD, failures)
        except (NightError, NoAccount) as error:
            self.show(f"  {error}")
            return
        self.suggestions = [proposed]
        self.repo = replace(self.repo, setup=proposed.setup, check=proposed.check)
        self._offer_trial()

    def _tell(self, step: "Step") -> None:
        self.steps.append(step)
        if step.step == "remark":
            self.show(f"  {step.cause}")
        elif step.step == "break":
            result = "fails, as it should" if step.ok else "still passes"
            self.show(f"  with {step.subject} broken, it {result}")
        else:
            failed = "left out" if step.step in ("lint", "format") else "failed"
            self.show(f"  {step.step} {'passed' if step.ok else failed}: {step.subject}")
            if step.known_red:
                self.show(f"    but for {plural(step.known_red, 'failing test')}. Jobs may break no other.")
            if step.cause:
                self.show(textwrap.indent(step.cause, "    "))


def _ask(question: str, suggested: str) -> str:
    answer: str = click.prompt(f"  {question}", default=printable(suggested) or "none").strip()
    return "" if answer == "none" else answer
