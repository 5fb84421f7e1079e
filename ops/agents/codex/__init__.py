"""Codex as a night's agent: `codex exec`. It reports tokens and not dollars, so its cost is an estimate."""

import contextlib
import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from health.prices import Override
from ops.agents.attending import attend, unstarted
from ops.agents.binaries import binary, version_of
from ops.agents.codex import command, logins
from ops.agents.codex.logins import login, login_command
from ops.agents.codex.rollout import Launch, Rollout, rollout_in, unpriced
from ops.agents.protocol import Progress, Request, Result, Window
from ops.agents.records import Records, load, save
from pm.book.schema import Account, Charter
from pm.errors import NightError

__all__ = ["cannot", "login", "login_command", "probe_usage", "recover", "run", "version"]

_REFUSALS = ("auth", "limit", "outage", "error")
_THREAD_ID = slice(-36, None)  # of a rollout's stem


def run(request: Request, watch: Callable[[Progress], str | None]) -> Result:
    if request.budget_usd <= 0:
        return unstarted(request, "budget", "No money is left for it.")
    if why := cannot(request.charter, model=request.model, hosts=(), services=False):
        return unstarted(request, "error", why)
    program, records = binary("codex"), Records(request.records)
    home = _home(records)
    try:
        own_home, env = (
            logins.own_home(request.account),
            logins.environment(request.charter, request.account, home),
        )
    except NightError as error:
        return unstarted(request, "auth", str(error))
    logins.borrow(own_home, home)
    if why := logins.refusal(request.charter, env):
        logins.give_back(own_home, home)
        return unstarted(request, "auth", why)

    command.write_config(request, env, home, own_home)
    earlier = _continuing(request.resume, home) if request.resume else None
    records.write_prompt(request, resumed=bool(earlier))
    carried = earlier.stat().st_size if earlier else 0
    launch = Launch(str(own_home), request.budget_usd, _prices(request.charter), carried)
    save(records.launch, launch)
    resume = ["resume", earlier.stem[_THREAD_ID]] if earlier else []
    argv = [str(program), *command.arguments(request, home), *resume, "-"]
    if request.site:
        env["TMPDIR"] = str(request.site.policy.temp)
    rollout = Rollout(records, home, launch)
    return _settle(records, launch, rollout, attend(argv, env, records.prompt, request, rollout, watch))


def recover(records: Path) -> Result:
    kept = Records(records)
    if finished := load(kept.result, Result):
        return finished
    if not (launch := load(kept.launch, Launch)):
        return Result(ending="error", detail="The CLI was never started.", cost_usd=0)
    kept.end_orphan()
    rollout = Rollout(kept, _home(kept), launch)
    return _settle(kept, launch, rollout, rollout.conclude(kept))


def version() -> str:
    return version_of("codex")


def probe_usage(charter: Charter, account: Account, scratch: Path) -> tuple[Window, ...]:
    """`codex exec` learns its windows only from a response, so the canary's are the first."""
    return ()


def cannot(charter: Charter, *, model: str, hosts: tuple[str, ...], services: bool) -> str | None:
    if hosts:
        return f"Codex's sandbox cannot open the network to some hosts only ({', '.join(hosts)})."
    if services:
        return "Codex's sandbox cannot reach the repository's services without opening the whole network."
    return unpriced(model, _prices(charter)) if model else None  # its default is judged once it is named


def _home(records: Records) -> Path:
    return records.folder / "home"


def _prices(charter: Charter) -> Override | None:
    prompt, output = charter.codex_usd_per_m_input, charter.codex_usd_per_m_output
    return None if prompt is None or output is None else (prompt, output)


def _continuing(earlier: Path, home: Path) -> Path | None:
    """Put the earlier run's rollout, if it left one, where this run's CLI will look for it."""
    records = Records(earlier)
    if not load(records.launch, Launch):
        return None
    recover(earlier)
    if not (rollout := rollout_in(records.transcript)):
        return None
    folder = home.joinpath("sessions", *rollout.name.removeprefix("rollout-")[:10].split("-"))  # by its date
    folder.mkdir(parents=True)
    return Path(shutil.copy(rollout, folder))


def _settle(records: Records, launch: Launch, rollout: Rollout, result: Result) -> Result:
    if file := rollout_in(_home(records) / "sessions"):
        records.transcript.mkdir(exist_ok=True)
        file.replace(records.transcript / file.name)
    logins.give_back(Path(launch.own_home), _home(records))
    each, own = rollout.responses_usd, rollout.own_verdict()
    refused = own is not None and own.ending in _REFUSALS
    unaccounted = not each and not refused and (rollout.started or records.predates_boot())
    return records.finish(
        replace(
            result,
            answer=_answer(rollout.message) if result.ending == "completed" else None,
            cost_usd=None if unaccounted or None in each else round(sum(filter(None, each)), 9),
            estimated=True,
            last_response_usd=(each[-1] or 0) if each else 0,
            models=(rollout.model,) if each else (),
        )
    )


def _answer(message: str) -> Any:
    """With a schema, the last message is the answer."""
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(message)
    return None
