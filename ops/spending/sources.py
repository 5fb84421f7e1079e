"""Readings that cost nothing: what a CLI has cached, and what it says when asked for its usage.

The logbook is touched only for a new reading, since any change to it makes the next tick a heavy one.
"""

import contextlib
import os
from collections.abc import Sequence
from urllib.parse import quote

from msgspec.structs import asdict

from ops.agents import AGENTS
from ops.agents.protocol import QuotaWindow
from pm import clock
from pm.book.schema import Account, Charter
from pm.errors import NightError
from pm.logbook import Logbook
from pm.quota.candidates import accounts_in_use, accounts_of
from pm.quota.readings import Reading, ReadingSource, forget_old
from pm.workspace import Workspace

_ASK_SECONDS = 15 * 60  # asked more often, the service refuses and the CLI holds off for longer


def snapshot(logbook: Logbook, charter: Charter) -> None:
    """Keep each account's cached reading, if it has changed."""
    for account in accounts_of(charter) if charter.billing == "plan" else ():
        with contextlib.suppress(NightError):  # a login that cannot be used is the canary's to report
            at, windows = AGENTS[account.agent].cached_usage(account)
            if windows and not logbook.latest(Reading, account=account.id, at=at):
                _keep(logbook, account, windows, at, "cache")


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
