"""Readings that cost nothing: what a CLI has cached, what it says when asked, and what the status line saw.

The logbook is touched only for a new reading, since any change to it makes the next tick a heavy one.
"""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

import msgspec
from msgspec.structs import asdict

from ops.agents import AGENTS
from ops.agents.claude import interactive
from ops.agents.protocol import QuotaWindow
from pm import clock
from pm.book.schema import Account, Charter
from pm.errors import NightError
from pm.logbook import Logbook
from pm.places import day_path
from pm.quota.candidates import accounts_in_use, accounts_of
from pm.quota.readings import TRUSTED_SECONDS, Reading, ReadingSource, forget_old
from pm.quota.roster import Roster, read_roster
from pm.workspace import Workspace

_ASK_SECONDS = 15 * 60  # asked more often, the service refuses and the CLI holds off for longer


class _Window(msgspec.Struct):
    percent: float
    resets_at: float | None


class _Seen(msgspec.Struct):
    """The latest reading of one login, as `night statusline` leaves it."""

    account: str  # empty unless a launcher named it
    folder: str
    token: bool  # the person's shell had one, and it paid instead of the folder's login
    at: float
    windows: dict[str, _Window]


def roster_now(workspace: Workspace, charter: Charter, *, asking: bool, preview: bool = False) -> Roster:
    """With the status line's latest readings; `asking` also has each CLI asked for its usage."""
    if asking:
        ask(workspace, charter)
    logbook = Logbook(workspace, preview=preview)
    snapshot(logbook, charter)
    return read_roster(logbook, charter, clock.tonight())


def snapshot(logbook: Logbook, charter: Charter) -> None:
    """Keep each account's cached reading and the status line's, if they have changed."""
    by_day = _seen_by_day()
    for account in accounts_of(charter) if charter.billing == "plan" else ():
        with contextlib.suppress(NightError):  # a login that cannot be used is the canary's to report
            at, windows = AGENTS[account.agent].cached_usage(account)
            if windows and not logbook.latest(Reading, account=account.id, at=at):
                _keep(logbook, account, windows, at, "cache")
        for seen in by_day:
            if _is_of(seen, account) and not logbook.latest(Reading, account=account.id, at=seen.at):
                windows = tuple(QuotaWindow(name, **asdict(each)) for name, each in seen.windows.items())
                _keep(logbook, account, windows, seen.at, "statusline")


def config_folder(account: Account) -> Path | None:
    """Where its login to Claude Code is kept. A token is in no such folder, even if it is used beside one."""
    has_one = AGENTS[account.agent].CLI.by_day and not account.token_file
    return interactive.folder(account).resolve() if has_one else None


def _seen_by_day() -> list[_Seen]:
    found = []
    for file in Path(day_path("readings")).glob("*.json"):
        with contextlib.suppress(OSError, ValueError):
            found.append(msgspec.json.decode(file.read_bytes(), type=_Seen))
    return [seen for seen in found if clock.now().timestamp() - seen.at < TRUSTED_SECONDS]


def _is_of(seen: _Seen, account: Account) -> bool:
    """The folder counts wherever there is one, since another workspace may use the same name."""
    if account.token_file:
        return seen.account == account.id
    same_login = seen.folder == str(config_folder(account)) and not (seen.token and account.config_dir)
    return same_login and seen.account in ("", account.id)


def ask(workspace: Workspace, charter: Charter) -> bool:
    """Ask each account's CLI, unless it was asked lately. True if any had figures."""
    heard, scratch = False, workspace.private / "usage"
    for account in accounts_in_use(charter) if charter.billing == "plan" else ():
        now, stamp = clock.now().timestamp(), scratch / f"{quote(account.id, safe='')}.asked"
        if stamp.exists() and abs(now - stamp.stat().st_mtime) < _ASK_SECONDS:
            continue
        scratch.mkdir(exist_ok=True)
        stamp.touch()
        os.utime(stamp, (now, now))
        with contextlib.suppress(NightError):
            if windows := AGENTS[account.agent].probe_usage(charter, account, scratch):
                _keep(Logbook(workspace), account, windows, now, "usage")
                heard = True
    return heard


def _keep(
    logbook: Logbook, account: Account, windows: Sequence[QuotaWindow], at: float, source: ReadingSource
) -> None:
    forget_old(logbook, clock.now().timestamp())
    for window in windows:
        logbook.save(Reading(account=account.id, at=at, source=source, **asdict(window)))
