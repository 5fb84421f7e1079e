"""Every dial and field, once: validation, the templates and the reference page all come from here."""

from dataclasses import dataclass
from datetime import date, time
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Struct

AgentName = Literal["claude", "codex"]
DEFAULT_AGENT: AgentName = "claude"
Effort = Literal["low", "medium", "high", "xhigh", "max"]
Lane = Literal["night", "day"]
System = Literal["linux", "macos"]
ValueKind = Literal[
    "word",  # no spaces in it
    "text",  # sentences, in which `#` and quotes mean nothing
    "command",
    "phrase",  # a path, a glob or a name: it may hold spaces
    "inside",  # a path that cannot leave its repository
    "host",
    "variable",
    "issue",  # kept as a pull request names it: `#12` or `ENG-12`
    "url",  # it may hold a token, so no message or prompt repeats it
]


@dataclass(frozen=True)
class Dial:
    """Marks a field as one that people set, and says what it does."""

    help: str
    limit: bool = False  # a cap or part of the fence: a near miss of its name is an error, not a warning
    kind: ValueKind = "word"  # what its text, or each item of its list, has to be
    least: float = 0
    example: str = ""  # for the templates, where the default shows nothing


class Hours(Struct, frozen=True):
    start: time
    end: time


class McpServer(Struct, frozen=True, kw_only=True):
    name: str
    command: Annotated[str, Dial("Starts it in the copy, speaking on stdin and stdout.", kind="command")]
    env: Annotated[dict[str, str], Dial("Variables for it alone.")] = {}


class Service(Struct, frozen=True, kw_only=True):
    name: str
    start: Annotated[
        str, Dial("Starts a throwaway instance on `$PORT`, with its files in `$DATA`.", kind="command")
    ]
    ready: Annotated[str, Dial("Succeeds once it takes connections.", kind="command")] = ""
    stop: Annotated[str, Dial("Stops it gently; whatever is left is then killed.", kind="command")] = ""
    env: Annotated[dict[str, str], Dial("Variables for the agent and the check; `$PORT` is filled in.")] = {}


class ForgeDials(Struct, frozen=True, kw_only=True):
    kind: Annotated[Literal["github", "gitea"], Dial("`gitea` covers Forgejo too.")] = "github"
    url: Annotated[str, Dial("Its web address. Absent: the remote's host.", kind="url")] = ""
    token_file: Annotated[
        Path | None, Dial("A file that holds a token. Absent: `gh`'s login.", kind="phrase")
    ] = None


class LinearDials(Struct, frozen=True, kw_only=True):
    team: Annotated[str, Dial("The team's key, as in `ENG-12`. Required.")]
    token_file: Annotated[Path, Dial("A file that holds an API key. Required.", kind="phrase")]
    url: Annotated[str, Dial("The address of its API.", kind="url")] = "https://api.linear.app"


class Repo(Struct, frozen=True, kw_only=True):
    name: str
    path: Annotated[Path, Dial("Your checkout. A night never touches its files.", kind="phrase")]
    base: Annotated[str, Dial("The branch that work builds on. Absent: the default branch.")] = ""
    setup: Annotated[
        str, Dial("Readies a fresh copy, with network, before the agent starts.", kind="command")
    ] = ""
    check: Annotated[
        str, Dial("Decides whether a job is done, beside any check of its order.", kind="command")
    ] = ""
    junit: Annotated[
        tuple[str, ...], Dial("JUnit reports that the check writes, as globs.", kind="inside")
    ] = ()
    format: Annotated[str, Dial("Runs before the deciding check, since no hook does.", kind="command")] = ""
    sign_off: Annotated[bool, Dial("Commits get a `Signed-off-by`, as with git's `format.signOff`.")] = False
    carry: Annotated[
        tuple[str, ...], Dial("Ignored files to bring into the copy.", limit=True, kind="inside")
    ] = ()
    carry_to_workers: Annotated[bool, Dial("Those files may be sent to workers.", limit=True)] = False
    system: Annotated[System | None, Dial("The only system on which its jobs can run.")] = None
    env: Annotated[dict[str, str], Dial("Variables for setup, the agent and the check.")] = {}
    services: Annotated[tuple[Service, ...], Dial("Servers of which each job gets its own.")] = ()
    mcp_servers: Annotated[
        tuple[McpServer, ...], Dial("MCP servers that the agent gets, run inside the fence.", limit=True)
    ] = ()
    lfs_pointers: Annotated[bool, Dial("Work although Git LFS files are only pointers in the copy.")] = False
    client: Annotated[
        str, Dial("Whose work this is; that client's accounts pay for it.", limit=True, kind="phrase")
    ] = ""
    qmd_collections: Annotated[
        tuple[str, ...], Dial("The QMD collections that its jobs may be quoted.", limit=True, kind="phrase")
    ] = ()
    issues: Annotated[str, Dial("The label that makes an issue an order.", kind="phrase")] = ""
    pull_requests: Annotated[
        Literal["off", "each", "night"], Dial("A night opens one for each order, or one for all its work.")
    ] = "off"
    pull_request_labels: Annotated[tuple[str, ...], Dial("Labels for those.", kind="phrase")] = ()
    review_rounds: Annotated[int, Dial("How often reviews or failed CI may send one back for revision.")] = 3
    forge: Annotated[
        ForgeDials | None, Dial("Where its issues and pull requests are. Absent: GitHub, by the remote.")
    ] = None
    linear: Annotated[LinearDials | None, Dial("Take `issues` from Linear instead of the forge.")] = None


class Account(Struct, frozen=True, kw_only=True):
    id: str
    agent: Annotated[AgentName, Dial("Which CLI it logs in to.")] = DEFAULT_AGENT
    config_dir: Annotated[
        str, Dial("The CLI's config directory, passed as written. Absent: its default.", kind="phrase")
    ] = ""
    token_file: Annotated[Path | None, Dial("A file that holds a long-lived token.", kind="phrase")] = None
    pool: Annotated[bool, Dial("It pays for any repository that has no client.", limit=True)] = False
    client: Annotated[
        str, Dial("It pays for this client's repositories alone.", limit=True, kind="phrase")
    ] = ""


class Charter(Struct, frozen=True, kw_only=True):
    prose: str = ""

    paused: Annotated[bool, Dial("Nothing starts while this is on.", limit=True)] = False
    agent: Annotated[AgentName, Dial("The CLI that does the work.")] = DEFAULT_AGENT
    model: Annotated[
        str, Dial("Its model. Absent: `sonnet` for Claude, Codex's own default.", example="sonnet")
    ] = ""
    effort: Annotated[Effort, Dial("How hard the model thinks.")] = "medium"
    model_ladder: Annotated[
        tuple[str, ...], Dial("A failed attempt climbs to the next of these models.")
    ] = ()
    own_instructions: Annotated[bool, Dial("Jobs get your own `CLAUDE.md`, or Codex's `AGENTS.md`.")] = False
    timeout_minutes: Annotated[float, Dial("The agent's time on one job.", limit=True)] = 75
    idle_minutes: Annotated[float, Dial("An agent that is silent this long is stopped.")] = 10
    command_timeout_minutes: Annotated[float, Dial("The time for one of the agent's commands.")] = 20
    setup_timeout_minutes: Annotated[float, Dial("The time for a repository's setup.")] = 20
    check_timeout_minutes: Annotated[float, Dial("The time for one run of a check.")] = 30
    night_orders_per_night: Annotated[
        int, Dial("Orders and loops a night; a plan counts once.", limit=True)
    ] = 6
    parallel: Annotated[int, Dial("Jobs at once.", least=1)] = 2
    attempts: Annotated[int, Dial("Agent runs that a job gets to make its check pass.", least=1)] = 2

    billing: Annotated[
        Literal["plan", "api"], Dial("`api` lets a key, a provider or a gateway pay.", limit=True)
    ] = "plan"
    job_budget_usd: Annotated[
        float, Dial("For all of a job's attempts, unless its order says.", limit=True)
    ] = 5
    cost_cap_per_night_usd: Annotated[float, Dial("The most that one night spends.", limit=True)] = 15
    cost_cap_rolling_7day_usd: Annotated[float, Dial("The most for any seven nights.", limit=True)] = 45
    monthly_cost_cap_usd: Annotated[float, Dial("The most for a calendar month.", limit=True)] = 120
    codex_usd_per_m_input: Annotated[float | None, Dial("Codex's price for a million input tokens.")] = None
    codex_usd_per_m_output: Annotated[float | None, Dial("Codex's price for a million output tokens.")] = None

    plan_floor_percent: Annotated[float, Dial("The share of the plan's week that is yours.", limit=True)] = 20
    five_hour_max_percent: Annotated[
        float, Dial("No job starts above this in the five hours.", limit=True)
    ] = 90
    plan_percent_per_night: Annotated[
        float | None, Dial("A night's most, in points of the week.", limit=True)
    ] = None
    plan_weekly_usd_equivalent: Annotated[float | None, Dial("A week's worth, until it is measured.")] = None
    fresh_by: Annotated[time | None, Dial("Open no five-hour window that would still run then.")] = None
    allow_overage: Annotated[bool, Dial("Go on when the plan starts billing overage.", limit=True)] = False
    accounts: Annotated[tuple[Account, ...], Dial("Logins to use. Absent: each CLI's default one.")] = ()
    failover: Annotated[
        Literal["off", "auto"], Dial("`auto` moves a limited job or conversation to another account.")
    ] = "off"
    fallback_agent: Annotated[AgentName | None, Dial("Starts new jobs when no account has room.")] = None

    network: Annotated[
        tuple[str, ...],
        Dial("Hosts that every job may reach.", limit=True, kind="host", example="[docs.example.com]"),
    ] = ()
    deny_read: Annotated[
        tuple[str, ...],
        Dial("More paths that no job may read.", limit=True, kind="phrase", example="[~/Documents]"),
    ] = ()
    unix_sockets: Annotated[bool, Dial("Lets the agent's commands use Unix sockets.", limit=True)] = False
    pass_env: Annotated[
        tuple[str, ...], Dial("Your variables that reach the agent's CLI.", limit=True, kind="variable")
    ] = ()
    secret_allowlist: Annotated[
        tuple[str, ...], Dial("Paths or values that are no credential.", limit=True, kind="phrase")
    ] = ()
    max_file_mb: Annotated[float, Dial("The largest file that a job may add.", limit=True)] = 5
    max_diff_mb: Annotated[float, Dial("The most that a job may add in all.", limit=True)] = 25

    judge: Annotated[bool, Dial("A fresh agent compares each report with its diff.")] = True
    judge_agent: Annotated[AgentName | None, Dial("The judge's CLI. Absent: the job's own.")] = None
    judge_model: Annotated[str, Dial("The judge's model; `JUDGE_MODEL` overrides it.")] = ""
    judge_budget_usd: Annotated[float, Dial("The judge's most for one job.", limit=True)] = 0.5
    step_budget: Annotated[int, Dial("More tool calls than this in one attempt draw a warning.")] = 200
    quiet_rules: Annotated[tuple[str, ...], Dial("Rules whose warnings are only noted.")] = ()
    max_unmerged_jobs: Annotated[int, Dial("With this many waiting, a repository gets no new work.")] = 50

    hours: Annotated[
        Hours | None,
        Dial("When the poller may start a night. Absent: any hour.", limit=True, example="22:00-07:00"),
    ] = None
    catch_up: Annotated[bool, Dial("Work a night that was slept through by day.")] = False
    keep_awake: Annotated[bool, Dial("Hold the machine awake on mains while work is queued.")] = True
    min_battery_percent: Annotated[float, Dial("Nothing starts with less charge.")] = 20
    host: Annotated[str, Dial("The one machine that runs this book.", limit=True)] = ""
    workers: Annotated[
        str, Dial("The scheduler of the machines that work the jobs. Absent: this one does.", limit=True)
    ] = ""
    worker_timeout_seconds: Annotated[
        float, Dial("A worker and the runner give each other up after this silence.", least=2)
    ] = 60
    fetch: Annotated[bool, Dial("Build on the remote's base, fetched under `refs/night/`.")] = False
    notify: Annotated[tuple[str, ...], Dial("`desktop`, apprise URLs, or `off`.", kind="url")] = ("desktop",)
    ping_url: Annotated[str, Dial("Is told when a night starts, succeeds or fails.", kind="url")] = ""
    serve_url: Annotated[
        str, Dial("Where your phone reaches `night serve`, if not on loopback.", kind="url")
    ] = ""
    max_cache_gb: Annotated[float, Dial("Setups' downloads are kept across nights, up to this.")] = 10
    retention_days: Annotated[int, Dial("Transcripts and merged branches go after this.")] = 30

    planner: Annotated[Literal["off", "rules", "model"], Dial("Chooses when there is too much to run.")] = (
        "off"
    )
    wip_limit: Annotated[int, Dial("More live loops than this draw a warning.")] = 3
    watch: Annotated[
        tuple[str, ...], Dial("Pages and feeds to watch; `agents` is the CLIs' changelogs.", kind="url")
    ] = ("agents",)

    qmd: Annotated[bool, Dial("Searches also ask your QMD index, which is given the records.")] = False
    qmd_timeout_seconds: Annotated[float, Dial("The time that QMD has to answer one call.")] = 10
    knowledge_folders: Annotated[
        tuple[str, ...],
        Dial("Notes that no job may read; by day, a grep goes to the search.", limit=True, kind="phrase"),
    ] = ()

    repos: Annotated[tuple[Repo, ...], Dial("The repositories, by name.")] = ()


class Order(Struct, frozen=True, kw_only=True):
    """One piece of work. An empty field means the charter's dial, or the repository's."""

    key: str
    title: str
    file: Path
    line: int
    state: Literal["open", "done", "dropped"] = "open"
    lane: Lane = "night"
    notes: str = ""  # whatever else is written under it
    material: str = ""  # a stranger's words that it refers to
    fault: str = ""  # why it cannot run as written, if it cannot

    definition_of_done: Annotated[str, Dial("What is true when it is finished. Required.", kind="text")] = ""
    out_of_scope: Annotated[str, Dial("What to leave alone. Required.", kind="text")] = ""
    if_blocked: Annotated[str, Dial("What to do when stuck. Required.", kind="text")] = ""
    repo: Annotated[str, Dial("The repository's name; required when there are several.", kind="phrase")] = ""
    dir: Annotated[str, Dial("The folder to work in, and to run its own check in.", kind="inside")] = ""
    check: Annotated[
        str, Dial("The command that decides. Naming it makes passing it the job.", limit=True, kind="command")
    ] = ""
    changes: Annotated[Literal["some", "none"], Dial("`none`: it delivers a note, not a diff.")] = "some"
    needs: Annotated[tuple[str, ...], Dial("Orders that must be done first.")] = ()
    after: Annotated[tuple[str, ...], Dial("Orders that go first, however they end.")] = ()
    budget: Annotated[float | None, Dial("Dollars for all of its attempts.", limit=True)] = None
    attempts: Annotated[int | None, Dial("Agent runs that it gets.", least=1)] = None
    model: Annotated[str, Dial("Its model.")] = ""
    effort: Annotated[Effort | None, Dial("Its effort.")] = None
    agent: Annotated[AgentName | None, Dial("Its CLI.")] = None
    account: Annotated[str, Dial("The only account that may pay for it.", limit=True)] = ""
    role: Annotated[str, Dial("The role that it runs as, such as `researcher`.")] = ""
    review: Annotated[bool, Dial("The judge must approve before the commit.", limit=True)] = False
    network: Annotated[tuple[str, ...], Dial("Hosts that it may reach.", limit=True, kind="host")] = ()
    frozen: Annotated[tuple[str, ...], Dial("Globs that it must not change.", limit=True, kind="phrase")] = ()
    frozen_sections: Annotated[
        tuple[str, ...],
        Dial(
            "Headings whose text it must not change: `Rules`, or `CLAUDE.md#Rules`.",
            limit=True,
            kind="phrase",
        ),
    ] = ()
    max_changed_lines: Annotated[
        int | None, Dial("The most lines that it may add and remove, together.", limit=True, least=1)
    ] = None
    keep_tests: Annotated[bool, Dial("Work that leaves fewer tests is refused.", limit=True)] = False
    mends: Annotated[
        tuple[str, ...], Dial("Scripts that it may change although a check runs them.", kind="phrase")
    ] = ()
    mutex: Annotated[
        tuple[str, ...], Dial("Jobs that share one of these names never overlap.", kind="phrase")
    ] = ()
    plan: Annotated[str, Dial("A plan file to work, in the repository or the workspace.", kind="inside")] = ""
    handover: Annotated[str, Dial("The snapshot that it starts from. `night handover` writes this.")] = ""
    issue: Annotated[
        str, Dial("The issue that its pull request closes: `12`, or `ENG-12`.", kind="issue")
    ] = ""


class IssueOrder(Struct, frozen=True):
    """A labelled issue. What stands beside `order` comes and goes without being an edit of it."""

    order: Order
    needs: tuple[str, ...]
    discussion: tuple[str, ...]  # the maintainers' comments
    refusal: str  # why its label does not count, if it does not


class Cadence(Struct, frozen=True):
    every: int = 1  # nights
    weekdays: tuple[int, ...] = ()  # Monday is 0; when given, `every` is not used


class Loop(Struct, frozen=True, kw_only=True):
    """A standing order. `order` is what one iteration works, with the loop's id as its key."""

    order: Order
    status: Annotated[
        Literal["draft", "trial", "active", "parked", "done"], Dial("Trial and active run.")
    ] = "draft"
    goal: Annotated[str, Dial("What the loop is for.", kind="text")] = ""
    cadence: Annotated[Cadence, Dial("`nightly`, `every-2nd-night`, `weekly`, or weekdays.")] = Cadence()
    budget_per_iteration_usd: Annotated[float | None, Dial("One iteration's budget.", limit=True)] = None
    budget_loop_total_usd: Annotated[float | None, Dial("The loop's whole budget.", limit=True)] = None
    review_by: Annotated[date | None, Dial("The last night that it runs. Required.", limit=True)] = None
    scope: Annotated[str, Dial("Where it works.", kind="text")] = ""
    iteration: Annotated[str, Dial("What one iteration does.", kind="text")] = ""
    works_on: Annotated[
        Literal["inbox", "merged", "sources"] | None,
        Dial("What the runner hands it: a safe item, merged work, or what `watch` found."),
    ] = None
    precheck: Annotated[
        str, Dial("A command; when it fails, the night is skipped at no cost.", kind="command")
    ] = ""


class Problem(Struct, frozen=True):
    file: str
    line: int
    message: str  # the cause and the fix
    severity: Literal["error", "warning"] = "error"

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


class Book(Struct, frozen=True, kw_only=True):
    charter: Charter
    orders: tuple[Order, ...] = ()  # ticked ones too
    loops: tuple[Loop, ...] = ()
    loops_off: bool = False
    issues: tuple[IssueOrder, ...] = ()
    held: dict[str, str] = {}  # the orders that their issue keeps from running, each with why
    problems: tuple[Problem, ...] = ()
    unreadable: bool = False  # the charter has an error, so no limit in it can be trusted

    @property
    def unknown(self) -> bool:
        """A book that cannot be read is not an empty one."""
        return self.unreadable or (not self.orders and any(p.severity == "error" for p in self.problems))
