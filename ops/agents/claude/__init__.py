"""Claude Code as a night's agent: `claude -p`, which enforces the dollar cap and reports the cost itself."""

from collections.abc import Callable
from pathlib import Path
from uuid import uuid4

from msgspec.structs import replace

from ops.agents.attending import attend, unstarted
from ops.agents.binaries import binary, bundled, version_of
from ops.agents.claude import command, logins, transcripts
from ops.agents.claude.logins import login, login_command
from ops.agents.claude.stream import Stream
from ops.agents.claude.transcripts import Launch
from ops.agents.claude.usage import probe_usage
from ops.agents.protocol import Progress, Request, Result
from ops.agents.records import Records, load, save
from pm.book.schema import Charter
from pm.errors import NightError

__all__ = ["bundled", "cannot", "login", "login_command", "probe_usage", "recover", "run", "version"]


def run(request: Request, watch: Callable[[Progress], str | None]) -> Result:
    if request.budget_usd <= 0:
        return unstarted(request, "budget", "No money is left for it.")
    try:
        account = logins.environment(request.charter, request.account)
    except NightError as error:
        return unstarted(request, "auth", str(error))
    argv = [str(binary("claude")), *command.arguments(request, account)]
    records = Records(request.records)
    launch = Launch(str(uuid4()), str(logins.config_folder(account)), request.charter.billing == "api")
    continued = _continuing(request.resume, launch) if request.resume else None
    launch = continued or launch
    records.write_prompt(request, resumed=bool(continued))
    save(records.launch, launch)
    if continued and request.resume:
        argv += ["--resume", str(transcripts.lend(Records(request.resume), launch))]
    else:
        argv += ["--session-id", launch.session]
    stream = Stream(records.stream, key_may_pay=launch.key_may_pay)
    stdin = command.write_input(records)
    result = attend(argv, command.environment(request, account), stdin, request, stream, watch)
    return _settle(records, launch, stream, result)


def recover(records: Path) -> Result:
    kept = Records(records)
    if finished := load(kept.result, Result):
        return finished
    if not (launch := load(kept.launch, Launch)):
        return Result(ending="error", detail="The CLI was never started.", cost_usd=0)
    kept.end_orphan()
    stream = Stream(kept.stream, key_may_pay=launch.key_may_pay)
    return _settle(kept, launch, stream, stream.conclude(kept))


def version() -> str:
    return version_of("claude")


def cannot(charter: Charter, *, model: str, hosts: tuple[str, ...], services: bool) -> str | None:
    return None


def _continuing(earlier: Path, fresh: Launch) -> Launch | None:
    """`fresh` as a launch that goes on from the earlier run, if that left a conversation."""
    records = Records(earlier)
    if not (before := load(records.launch, Launch)):
        return None
    recover(earlier)
    if not (responses := transcripts.response_ids(records)):
        return None
    total = transcripts.stated_total(transcripts.main_file(records, before.session))
    return replace(fresh, session=before.session, carried_usd=total, carried_responses=responses)


def _settle(records: Records, launch: Launch, stream: Stream, result: Result) -> Result:
    transcripts.collect(records, launch)
    may_have_asked = stream.started or records.predates_boot()
    cost = transcripts.cost(
        records, launch, stream.result.get("total_cost_usd"), may_have_asked=may_have_asked
    )
    return records.finish(
        replace(
            result,
            answer=stream.result.get("structured_output"),
            cost_usd=cost.usd,
            estimated=cost.estimated,
            last_response_usd=cost.last_response_usd,
            models=cost.models,
        )
    )
