"""Codex as a night's agent: `codex exec`. It reports tokens and not dollars, so its cost is an estimate."""

import contextlib
import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from health.prices import Override
from health.transcripts.usage import read_usage
from ops.agents.codex import command, logins, managed
from ops.agents.codex.cli import CLI as CLI
from ops.agents.codex.command import write_config
from ops.agents.codex.logins import login as login
from ops.agents.codex.logins import login_command as login_command
from ops.agents.codex.managed import unscriptable as unscriptable
from ops.agents.codex.rollout import Launch, Rollout, rollout_in, unpriced
from ops.agents.protocol import Progress, QuotaWindow, Request, Result
from ops.agents.run_folder import RunFolder, load, save
from ops.agents.watching import run_watched
from ops.machine import supervising
from ops.sandbox.wrap import shell
from pm.book.schema import Account, Charter
from pm.errors import NightError

_REFUSALS = ("auth", "limit", "outage", "error")


def run(request: Request, watch: Callable[[Progress], str | None]) -> Result:
    records = RunFolder.begin(request)
    if request.budget_usd <= 0:
        return records.unstarted("budget", "No money is left for it.")
    if why := cannot(request.charter, model=request.model, hosts=(), services=False):
        return records.unstarted("error", why)
    program, home = CLI.program(), _home(records)
    try:
        require_right_billing(request.charter, request.account)
        own_home = logins.own_home(request.account)
        env = logins.environment(request.charter, request.account, home)
    except NightError as error:
        return records.unstarted("auth", error.cause, error.fix)
    logins.link_login(own_home, home)
    if why := logins.refusal(request.charter, env):
        logins.remove_home(own_home, home)
        return records.unstarted("auth", why)

    earlier = next(filter(None, map(_conversation, records.earlier())), None)
    carried = earlier.stat().st_size if earlier else 0
    launch = Launch(str(own_home), request.budget_usd, _prices(request.charter), carried)
    save(records.launch, launch)
    write_config(request, env, home, own_home)
    records.input.write_text(records.to_tell(resumed=bool(earlier)), encoding="utf-8")
    resuming = _resume(earlier, home) if earlier else []
    argv = [str(program), *command.arguments(request, home), *resuming, "-"]
    if request.site:
        env["TMPDIR"] = str(request.site.policy.temp)
    rollout = Rollout(records, home, launch)
    return _settle(records, launch, rollout, run_watched(argv, env, request, rollout, watch))


def run_sandboxed(request: Request, command: str) -> bool:
    assert request.site
    records = RunFolder.begin(request)
    home, policy = _home(records), request.site.policy
    home.mkdir(mode=0o700)
    env = logins.environment(request.charter, request.account, home) | {"TMPDIR": str(policy.temp)}
    write_config(request, env, home, logins.own_home(request.account))
    argv = [str(CLI.program()), "sandbox", "--", shell(), "-c", command]
    supervising.supervise(argv, cwd=policy.copy, env=env, output=records.errors, seconds=request.seconds)
    return True


def recover(records: Path) -> Result:
    kept = RunFolder(records)
    if isinstance(launch := kept.result_or_launch(Launch), Result):
        return launch
    rollout = Rollout(kept, _home(kept), launch)
    return _settle(kept, launch, rollout, rollout.conclude(kept))


def probe_usage(charter: Charter, account: Account, scratch: Path) -> tuple[QuotaWindow, ...]:
    """`codex exec` learns its windows only from a response, so the canary's are the first."""
    return ()


def cached_usage(account: Account) -> tuple[float, tuple[QuotaWindow, ...]]:
    return 0, ()


def require_right_billing(charter: Charter, account: Account) -> None:
    if charter.billing == "plan":
        managed.require_a_plan_pays()


def cannot(charter: Charter, *, model: str, hosts: tuple[str, ...], services: bool) -> str | None:
    if hosts:
        return f"Codex's sandbox cannot open the network to some hosts only ({', '.join(hosts)})."
    if services:
        return "Codex's sandbox cannot reach the repository's services without opening the whole network."
    return unpriced(model, _prices(charter)) if model else None  # its default is judged once it is named


def _home(records: RunFolder) -> Path:
    return records.folder / "home"


def _prices(charter: Charter) -> Override | None:
    prompt, output = charter.codex_usd_per_m_input, charter.codex_usd_per_m_output
    return None if prompt is None or output is None else (prompt, output)


def _conversation(records: RunFolder) -> Path | None:
    """That run's rollout, if the model ever answered in it."""
    if not load(records.launch, Launch):  # it never started, or was another agent's
        return None
    recover(records.folder)
    rollout = rollout_in(records.transcript)
    return rollout if rollout and read_usage(rollout).requests else None


def _resume(rollout: Path, home: Path) -> list[str]:
    """Put a rollout where the CLI looks for it, and return the arguments that go on with it."""
    _, year, month, day, _, _, thread = rollout.stem.split("-", 6)
    folder = home / "sessions" / year / month / day.partition("T")[0]
    folder.mkdir(parents=True)
    shutil.copy(rollout, folder)
    return ["resume", thread]


def _settle(records: RunFolder, launch: Launch, rollout: Rollout, result: Result) -> Result:
    if file := rollout_in(_home(records) / "sessions"):
        records.transcript.mkdir(exist_ok=True)
        file.replace(records.transcript / file.name)
    logins.remove_home(Path(launch.own_home), _home(records))
    each, own = rollout.responses_usd, rollout.stated_ending()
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
