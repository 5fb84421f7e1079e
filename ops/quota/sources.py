"""Readings that cost nothing: what a CLI has cached, and what it says when asked for its usage."""

import contextlib
from collections.abc import Iterable

from ops.agents import AGENTS
from ops.agents.protocol import Window
from pm import clock
from pm.book.schema import Account, Charter
from pm.errors import NightError
from pm.logbook import Logbook
from pm.quota.candidates import accounts_in_use, accounts_of
from pm.quota.readings import Reading, Source, forget_old
from pm.workspace import Workspace

_ASK_SECONDS = 15 * 60  # asked more often, the service refuses and the CLI holds off for longer


def snapshot(logbook: Logbook, charter: Charter) -> None:
    """Keep each account's cached reading. Writes nothing unless one has changed."""
    for account in accounts_of(charter) if charter.billing == "plan" else ():
        with contextlib.suppress(NightError):  # a login that cannot be used is the canary's to report
            at, windows = AGENTS[account.agent].cached_usage(account)
            if windows and not logbook.newest(Reading, "account = ? AND at = ?", account.id, at):
                _keep(logbook, account, windows, at, "cache")


def ask(workspace: Workspace, logbook: Logbook, charter: Charter) -> bool:
    """Ask each account's CLI, unless it was asked lately. True if any had figures."""
    heard, scratch = False, workspace.private / "usage"
    for account in accounts_in_use(charter) if charter.billing == "plan" else ():
        now, fact = clock.now().timestamp(), f"usage-asked:{account.id}"
        if account.token_file or abs(now - (logbook.recall(fact, float) or 0)) < _ASK_SECONDS:
            continue  # a long-lived token is not allowed to ask
        logbook.remember(fact, now)
        scratch.mkdir(exist_ok=True)
        with contextlib.suppress(NightError):
            if windows := AGENTS[account.agent].probe_usage(charter, account, scratch):
                _keep(logbook, account, windows, now, "usage")
                heard = True
    return heard


def _keep(logbook: Logbook, account: Account, windows: Iterable[Window], at: float, source: Source) -> None:
    forget_old(logbook, clock.now().timestamp())
    for w in windows:
        logbook.save(
            Reading(
                account=account.id,
                name=w.name,
                percent=float(w.percent),
                resets_at=w.resets_at,
                at=at,
                source=source,
            )
        )
