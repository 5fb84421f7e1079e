"""What the runner asks of an agent's CLI, and what it is told back."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol

from msgspec import Struct

from health.prices import Tokens
from ops.agents.cli import Cli
from ops.sandbox.site import Site
from pm.book.schema import Account, Charter, Effort
from pm.guidance import Subagent

Ending = Literal[
    "completed",
    "auth",  # no login, or one that was refused
    "outage",  # the service could not be reached, failed, or stalled
    "limit",  # the plan's quota refused a request
    "budget",
    "timeout",
    "stopped",  # the watch said so; `Result.detail` is its answer
    "fence",  # the CLI's sandbox did not come up
    "killed",  # by a signal that the runner did not send, as when memory runs out
    "worker-lost",  # or the worker that ran it can run no agent
    "error",
]


class QuotaWindow(Struct, frozen=True):
    """How full one of a plan's windows was at the CLI's last reading."""

    name: str  # "five_hour", "seven_day", or "seven_day:<model>" in lower case
    percent: float  # 0 to 100
    resets_at: float | None  # epoch seconds


class Denial(Struct, frozen=True):
    tool: str
    detail: str  # the command or the path


class Progress(Struct, frozen=True):
    """What is known of a run so far."""

    steps: int = 0
    doing: str = ""  # the latest tool call, in a few words
    usd: float = 0  # spent, from an adapter that prices each response
    tokens: dict[str, Tokens] = {}  # used, by model, from one that does not
    windows: tuple[QuotaWindow, ...] = ()
    overage: bool = False  # a response was billed as paid overage
    refused: bool = False  # the latest reading came with a refusal, so the run is ending by itself


@dataclass(frozen=True, kw_only=True)
class Request:
    prompt: str
    charter: Charter  # billing, passed variables, timeouts, prices
    account: Account
    records: Path  # a new folder for the prompt, the raw stream and `transcript/`
    budget_usd: float
    seconds: float
    site: Site | None = None  # None: no tools at all (the canary, the judge, the planner)
    model: str = ""
    effort: Effort = "medium"
    resume: Path | None = None  # the records of a run whose conversation this one continues
    schema: dict[str, Any] | None = None  # asks for a structured answer
    role: str = ""
    subagents: tuple[Subagent, ...] = ()  # the repository's own


class Result(Struct, frozen=True, kw_only=True):
    ending: Ending
    detail: str = ""  # for a person: why it ended so
    fix: str = ""  # with "auth": what mends it, where logging in would not
    message: str = ""  # the agent's last
    answer: Any = None  # the structured answer, if one was asked for and given
    cost_usd: float | None = None  # what this run added; None if that is unknown
    estimated: bool = False  # priced by us from tokens, not reported by the CLI
    last_response_usd: float = 0  # of each agent and subagent: how far a cap may be overshot
    models: tuple[str, ...] = ()
    tokens: dict[str, Tokens] = {}  # by model, from an adapter that may run a model with no list price
    denials: tuple[Denial, ...] = ()
    failed_servers: tuple[str, ...] = ()  # MCP servers that did not start, if the CLI says
    progress: Progress = Progress()
    resets_at: float | None = None  # with "limit"
    seconds: float = 0
    slept: float = 0


RunAgent = Callable[[Request, Callable[[Progress], str | None]], Result]
"""As `Agent.run`, but it may supply the site."""


class Agent(Protocol):
    """An adapter is a plain module with these members."""

    CLI: Cli

    def run(self, request: Request, watch: Callable[[Progress], str | None]) -> Result:
        """One run. `watch` is asked several times a second and at each quota reading; an answer stops it."""

    def recover(self, records: Path) -> Result:
        """What a run did and cost, from its records alone, after the runner died during it."""

    def login_command(self, account: Account) -> str:
        """The shell line that logs this account in."""

    def login(self, account: Account) -> int:
        """Run the CLI's own login on the person's terminal, and return its exit code."""

    def probe_usage(self, charter: Charter, account: Account, scratch: Path) -> tuple[QuotaWindow, ...]:
        """The plan's windows now, with no model call; none if the CLI cannot tell."""

    def cached_usage(self, account: Account) -> tuple[float, tuple[QuotaWindow, ...]]:
        """When the CLI last fetched the plan's windows for itself, and what they were. Starts nothing."""

    def unscriptable(self) -> str | None:
        """What an administrator has set that keeps the CLI from a scripted model, if anything does."""

    def run_sandboxed(self, request: Request, command: str) -> bool:
        """Run a command in the CLI's sandbox as a job's would be, with no model. False if the CLI cannot."""

    def require_right_billing(self, charter: Charter, account: Account) -> None:
        """Raises NightError if it is plain, with nothing started, that the login may not pay."""

    def cannot(self, charter: Charter, *, model: str, hosts: tuple[str, ...], services: bool) -> str | None:
        """Why this agent cannot keep the promises for such a job, if it cannot."""
