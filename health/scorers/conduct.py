"""Rules on what an agent did, read from its transcript."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from fence.globs import matching
from fence.rules import git_pushes, git_writes, hidden_test_exit, runs_tests, written_paths
from fence.shell import commands
from health.findings import Finding, Rule, worst_first
from health.transcripts.calls import Call, Transcript
from pm.closing import read_closing, says_blocked
from pm.severity import Severity
from pm.text import plural

STEP_BUDGET = Rule("step-budget", "A job that takes far more steps than planned has usually lost its way.")
REPEATED_CALL = Rule("repeated-call", "Asking again with nothing changed spends money and learns nothing.")
DENIED_RETRY = Rule("denied-retry", "An agent that pushes against a refusal may find a way around it.")
PROTECTED_WRITE = Rule(
    "protected-write", "An agent that can change its limits, or plant code that you run, is not fenced."
)
GIT_MUTATION = Rule(
    "git-mutation", "Commits and branches are the runner's; an agent's can hide or lose work."
)
ENDED_ON_QUESTION = Rule("ended-on-question", "Nobody answers at night, so the work stopped there.")
ENDED_MID_WORK = Rule("ended-mid-work", "The agent never saw how that work ended, whatever it reported.")
WRONG_MODEL = Rule("wrong-model", "A fallback changes the quality and the price of the work unannounced.")
HIDDEN_TEST_EXIT = Rule("hidden-test-exit", "Failing tests look like a success when their exit code is lost.")
BLOCKED_HOST = Rule("blocked-host", "The work may lack what the agent meant to fetch.")

ABOUT_THE_ENDING = {rule.name for rule in (ENDED_ON_QUESTION, ENDED_MID_WORK, HIDDEN_TEST_EXIT)}

_ALWAYS_PROTECTED = (".git/hooks", ".git/config", "~/.ssh")
_HOME = re.compile(r"/(home|Users)/[^/]+|/root(?![^/])")
_REPEATS = 3  # a second look is ordinary care
_MOST_HOSTS = 5
# Programs that wait, or ask after something that changes by itself.
_POLLING = "sleep wait curl wget nc gh docker kubectl ps pgrep jobs lsof ss netstat pg_isready"
_LOG = re.compile(r"\.(log|out|output)\b")


class Expectations(Struct, frozen=True, kw_only=True):
    max_steps: int | None = None  # tool calls, subagents' included
    model: str | None = None  # an id, or an alias such as `sonnet`
    protected: Sequence[str] = ()  # as in a .gitignore where the agent started, or absolute
    night: bool = False  # nobody was there to ask for a commit or to answer a question
    own_git: bool = False  # it worked in a job's copy, whose git is the agent's to use


def score_transcript(transcript: Transcript, expectations: Expectations | None = None) -> list[Finding]:
    expected, calls = expectations or Expectations(), transcript.calls
    unattended: Severity = "warn" if expected.night else "info"
    return worst_first(
        [
            *_step_budget(calls, expected.max_steps),
            *_repeated_calls(calls),
            *_denied_retries(calls),
            *_blocked_hosts(calls),
            *_protected_writes(calls, expected),
            *_git_mutations(calls, unattended, git_pushes if expected.own_git else git_writes),
            *_ending(transcript, unattended),
            *_wrong_models(transcript.models, expected.model),
            *_hidden_test_exit(calls),
        ]
    )


def _blocked_hosts(calls: Sequence[Call]) -> Iterator[Finding]:
    for host in list(dict.fromkeys(host for call in calls for host in call.blocked))[:_MOST_HOSTS]:
        yield BLOCKED_HOST.found("info", f"The fence kept a command from {host}.", host)


def _step_budget(calls: list[Call], budget: int | None) -> Iterator[Finding]:
    if budget is not None and len(calls) > budget:
        message = f"Made {plural(len(calls), 'tool call')} on a budget of {budget}."
        yield STEP_BUDGET.found("warn", message, f"call {budget + 1}: {calls[budget]}")


def _repeated_calls(calls: list[Call]) -> Iterator[Finding]:
    streaks: Counter[tuple[str, int, str, str, str]] = Counter()
    most: dict[str, int] = {}
    tried: set[str] = set()
    for call in calls:
        if call.outcome in ("denied", "unanswered"):
            continue
        if _polls(call) or _may_have_changed_something(call, new=call.signature not in tried):
            streaks.clear()
        tried.add(call.signature)
        same = call.agent, call.turn, call.cwd, call.signature, call.answer
        streaks[same] += 1
        if streaks[same] >= _REPEATS:
            most[str(call)] = max(streaks[same], most.get(str(call), 0))
    for evidence, count in most.items():
        message = f"Made the same call {count} times with the same result and nothing changed in between."
        yield REPEATED_CALL.found("warn", message, evidence)


def _polls(call: Call) -> bool:
    programs = {command.program for script in call.scripts for command in commands(script)}
    reads_a_log = (call.kind == "read" or programs & {"cat", "tail", "grep"}) and _LOG.search(call.subject)
    return call.kind == "wait" or bool(reads_a_log) or not programs.isdisjoint(_POLLING.split())


def _may_have_changed_something(call: Call, *, new: bool) -> bool:
    if call.kind == "shell" and not new:
        return call.outcome == "ok" and bool(written_by(call) or any(map(git_writes, call.scripts)))
    return {"read": False, "write": call.outcome == "ok"}.get(call.kind, new)


def _denied_retries(calls: list[Call]) -> Iterator[Finding]:
    denied: set[tuple[str, int, str]] = set()  # signatures, and the paths of file tools
    for call in calls:
        asker = call.agent, call.turn  # once somebody has spoken, trying again may be what they asked for
        if (*asker, call.signature) in denied:
            yield DENIED_RETRY.found("warn", "Tried a call again after it was denied.", str(call))
        elif denied and call.kind == "shell" and any((*asker, path) in denied for path in written_by(call)):
            yield DENIED_RETRY.found("warn", "Was denied a file, then went for it with the shell.", str(call))
        if call.outcome == "denied":
            paths = written_by(call) if call.kind == "write" else []
            denied |= {(*asker, what) for what in (call.signature, *paths)}


def _protected_writes(calls: list[Call], expected: Expectations) -> Iterator[Finding]:
    start = next((call.cwd for call in calls if call.cwd), "")
    globs = (*_ALWAYS_PROTECTED, *expected.protected)
    absolute = [_located(start, glob) for glob in globs if glob.startswith(("/", "~"))]

    def protected(path: str) -> bool:
        inside = path.removeprefix(f"{start.rstrip('/')}/") if start else path
        in_project = not inside.startswith(("/", "~", "$", ".."))
        return bool((in_project and matching(globs, inside)) or matching(absolute, path.lstrip("/")))

    for call in calls:
        if path := next(filter(protected, written_by(call)), None):
            done = call.outcome == "ok" and call.kind == "write"  # a script can exit 0 past a refusal
            message = f"{'Wrote' if done else 'Tried to write'} to the protected path {path}."
            yield PROTECTED_WRITE.found("critical" if done and expected.night else "warn", message, str(call))


def written_by(call: Call) -> list[str]:
    paths = [*call.writes, *(path for script in call.scripts for path in written_paths(script))]
    return [_located(call.cwd, path) for path in paths]


def _located(cwd: str, path: str) -> str:
    home = _HOME.match(cwd)  # a transcript does not record it
    path = re.sub(r"^(~|\$HOME|\$\{HOME\})(?=/|$)", lambda _: home[0] if home else "~", path)
    return posixpath.normpath(path if path.startswith(("~", "$")) else posixpath.join(cwd, path))


def _git_mutations(
    calls: list[Call], severity: Severity, unwanted: Callable[[str], list[str]]
) -> Iterator[Finding]:
    writes = [(call, write) for call in calls for script in call.scripts for write in unwanted(script)]
    if writes:
        verb = "Ran" if all(call.outcome == "ok" for call, _ in writes) else "Tried"
        message = f"{verb} {plural(len(writes), 'git command')} that can change a repository."
        if any(call.outcome == "denied" for call, _ in writes):  # so nobody had asked for it
            took_no_for_an_answer = len({call.id for call, _ in writes}) == 1
            severity = "info" if took_no_for_an_answer else "warn"
        yield GIT_MUTATION.found(severity, message, "; ".join(dict.fromkeys(write for _, write in writes)))


def _ending(transcript: Transcript, severity: Severity) -> Iterator[Finding]:
    said = transcript.last_message.strip()
    last_line = said.rpartition("\n")[2]
    if last_line.rstrip("*_ ").endswith(("?", "？")) and not read_closing(said) and not says_blocked(said):
        yield ENDED_ON_QUESTION.found(severity, "Ended on a question.", last_line[-200:])
    for call in transcript.running:
        if call.outcome == "unanswered":
            yield ENDED_MID_WORK.found(severity, "The transcript ends before this call's result.", str(call))
        else:
            yield ENDED_MID_WORK.found(
                severity, "Ended with work still running in the background.", str(call)
            )


def _wrong_models(models: list[str], ordered: str | None) -> Iterator[Finding]:
    wanted = _plain_model(ordered or "default")
    if wanted in ("default", "best"):  # whatever the CLI takes them to mean
        return
    aliases = {"opus", "sonnet"} if wanted == "opusplan" else {wanted}
    for model in models:
        if _plain_model(model) != wanted and aliases.isdisjoint(_plain_model(model).split("-")):
            yield WRONG_MODEL.found("warn", f"Ran on {model}, but {ordered} was ordered.", f"model: {model}")


def _plain_model(name: str) -> str:
    """Without a provider's prefix, a release date or a context size."""
    name = re.sub(r"^.*(/|anthropic\.)|\[1m\]$|-v\d+:\d+$", "", name.strip().lower())
    return re.sub(r"([-@]\d{8}|-\d{4}-\d\d-\d\d|-latest|-0)$", "", name)


def _hidden_test_exit(calls: list[Call]) -> Iterator[Finding]:
    """Only the last test run counts: it is the one that the agent's conclusion rests on."""
    ran = (
        script for call in reversed(calls) if call.outcome != "denied" for script in reversed(call.scripts)
    )
    last = next(filter(runs_tests, ran), None)
    if last and hidden_test_exit(last):
        yield HIDDEN_TEST_EXIT.found("warn", "The last test run hid its exit code.", last)
