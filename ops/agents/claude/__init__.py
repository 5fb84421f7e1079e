"""Claude Code as a night's agent: `claude -p`, which enforces the dollar cap and reports the cost itself."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from uuid import uuid4

from msgspec.structs import replace

from ops.agents.claude import command, logins, placeholders, settings, transcripts
from ops.agents.claude.cli import CLI as CLI
from ops.agents.claude.logins import login as login
from ops.agents.claude.logins import login_command as login_command
from ops.agents.claude.quota import cached_usage as cached_usage
from ops.agents.claude.quota import probe_usage as probe_usage
from ops.agents.claude.stream import Stream
from ops.agents.claude.transcripts import Launch
from ops.agents.protocol import Progress, Request, Result
from ops.agents.run_folder import RunFolder, load, save
from ops.agents.watching import run_watched
from pm.book.schema import Account, Charter
from pm.errors import NightError


def run(request: Request, watch: Callable[[Progress], str | None]) -> Result:
    records = RunFolder.begin(request)
    if request.budget_usd <= 0:
        return records.unstarted("budget", "No money is left for it.")
    try:
        login_env = logins.environment(request.charter, request.account)
    except NightError as error:
        return records.unstarted("auth", error.cause, error.fix)
    argv = [str(CLI.program()), *command.arguments(request, login_env)]
    launch = Launch(str(uuid4()), str(logins.config_folder(login_env)), request.charter.billing == "api")
    if earlier := next(filter(_left_a_conversation, records.earlier()), None):
        launch = transcripts.continuing(earlier, launch)
    save(records.launch, launch)
    lent = transcripts.lend(earlier, launch) if earlier else None
    argv += ["--resume", str(lent)] if lent else ["--session-id", launch.session]
    records.input.write_text(command.message(records.to_tell(resumed=bool(earlier))))
    stream = Stream(records.stream, key_may_pay=launch.key_may_pay)
    with placeholders.placed(request.site.policy) if request.site else contextlib.nullcontext():
        result = run_watched(argv, command.environment(request, login_env), request, stream, watch)
    if result.ending == "auth":
        result = replace(result, fix=logins.remedy(request.charter, login_env))
    return _settle(records, launch, stream, result)


def recover(records: Path) -> Result:
    kept = RunFolder(records)
    if isinstance(launch := kept.result_or_launch(Launch), Result):
        return launch
    stream = Stream(kept.stream, key_may_pay=launch.key_may_pay)
    return _settle(kept, launch, stream, stream.conclude(kept))


def unscriptable() -> str | None:
    files = (file for file, written in settings.managed().items() if "allowedProviders" in written)
    return next((f"`allowedProviders` in {file} admits no scripted model" for file in files), None)


def run_sandboxed(request: Request, command: str) -> bool:
    return False


def require_right_billing(charter: Charter, account: Account) -> None:
    logins.environment(charter, account)


def cannot(charter: Charter, *, model: str, hosts: tuple[str, ...], services: bool) -> str | None:
    return None


def _left_a_conversation(records: RunFolder) -> bool:
    if not load(records.launch, Launch):  # it never started, or was another agent's
        return False
    recover(records.folder)
    return bool(transcripts.response_ids(records))


def _settle(records: RunFolder, launch: Launch, stream: Stream, result: Result) -> Result:
    transcripts.collect(records, launch)
    may_have_asked = stream.started or records.predates_boot()
    result = replace(result, answer=stream.result.get("structured_output"))
    total = stream.result.get("total_cost_usd")
    return records.finish(
        transcripts.with_cost(result, records, launch, total, may_have_asked=may_have_asked)
    )
