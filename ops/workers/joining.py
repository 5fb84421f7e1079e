"""What runs on the other machines: a worker, and Dask's scheduler. Both end on a signal."""

import asyncio
import logging
import secrets
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
from filelock import FileLock, Timeout

from ops.machine import signals
from ops.probe import require_proved
from ops.recovery.current import locked
from ops.spending.assigning import Assignment, model_for
from ops.spending.login_proof import prove_login
from ops.spending.payer import Payer
from ops.workers import certificates
from ops.workers.calls import Calls
from ops.workers.fleet import version
from ops.workers.hosting import Host
from pm import clock
from pm.book.schema import Account, Charter
from pm.errors import CannotDo
from pm.quota.candidates import accounts_in_use
from pm.quota.holds import CANARY_LIFTS, benches
from pm.text import one_line
from pm.workers import SYSTEM, Login, Worker
from pm.workspace import Workspace, state_folder

Tell = Callable[[str], None]
_WINDING_DOWN = 30  # seconds
# Dask would otherwise serve pages about its tasks with no TLS.
_NO_PAGES = {f"distributed.{part}.http.routes": () for part in ("scheduler", "worker")}
_NO_DASHBOARD = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}


def work(
    workspace: Workspace,
    address: str,
    name: str,
    slots: int,
    joined: Callable[[Worker], None],
    tell: Tell,
    **listening: Any,
) -> None:
    security, folder = certificates.security(address), state_folder() / "workers" / name
    folder.mkdir(parents=True, exist_ok=True)
    try:
        only_one = FileLock(folder / "lock", timeout=0).acquire()
    except Timeout:
        raise CannotDo(f"A worker named {name} runs here already.", "Give this one another --name.") from None
    with only_one:
        own, accounts = _prove(workspace, tell)
        facts = Worker(
            name=name,
            version=version(),
            boot=secrets.token_hex(8),
            started=time.time(),
            system=SYSTEM,
            slots=slots,
            billing=own.billing,
            logins=tuple(map(Login.of, accounts)),
        )
        host = Host(folder, own, workspace, {account.agent for account in accounts})
        Calls.serving = calls = Calls(facts.boot, slots, host.answer)
        options = listening | _NO_DASHBOARD | {"security": security, "local_directory": str(folder / "dask")}
        asyncio.run(_stay_joined(address, facts, options, calls, partial(joined, facts), tell))


def _prove(workspace: Workspace, tell: Tell) -> tuple[Charter, list[Account]]:
    """The accounts whose fence and login hold here. Each costs one tiny turn, in its own logbook."""
    with locked(workspace) as current:
        own, logbook, proved = current.charter, current.logbook, []
        payer = Payer(workspace, logbook, own, clock.tonight(), tell)
        for account in accounts_in_use(own):
            require_proved(workspace, own, account.agent)
            prove_login(payer, Assignment(account, model_for(own, None, account.agent)))
            proved += [] if benches(logbook, account.id, CANARY_LIFTS) else [account]
    if not proved:
        raise CannotDo("No login works on this machine.", "`night doctor` says how to mend it.")
    return own, proved


async def _stay_joined(
    address: str, facts: Worker, options: dict[str, Any], calls: Calls, joined: Callable[[], None], tell: Tell
) -> None:
    """Dask's worker ends when it loses its scheduler. The calls go on, and another takes its place."""
    import distributed

    ended, has_complained = _prepare(), False
    declared = {"night": lambda _: msgspec.to_builtins(facts)}
    while not ended.done():
        try:
            async with distributed.Worker(
                address,
                name=f"{facts.name}-{secrets.token_hex(3)}",  # the scheduler may still list the last one
                nthreads=4 * facts.slots + 4,  # they only wait for calls
                memory_limit=0,
                death_timeout=5,
                startup_information=declared,
                **options,
            ) as worker:
                joined()
                has_complained, finished = False, asyncio.ensure_future(worker.finished())
                await asyncio.wait([ended, finished], return_when=asyncio.FIRST_COMPLETED)
                if ended.done():
                    await asyncio.to_thread(calls.wind_down, _WINDING_DOWN)
                    return
        except (OSError, RuntimeError, TimeoutError) as error:
            if not has_complained:
                trouble = one_line(str(error.__cause__ or error))
                tell(f"Cannot join {address} yet. Check it, the network and the certificates. {trouble}")
            has_complained = True
            await asyncio.wait([ended], timeout=1)
    calls.wind_down(_WINDING_DOWN)


def schedule(host: str, port: int, listening: Tell) -> None:
    security = certificates.security("tls://")

    async def until_a_signal() -> None:
        import distributed

        ended = _prepare()
        async with distributed.Scheduler(
            host=host, port=port, protocol="tls", security=security, **_NO_DASHBOARD
        ) as scheduler:
            listening(scheduler.address)
            await ended

    try:
        asyncio.run(until_a_signal())
    except RuntimeError as error:
        why = error.__cause__ or error
        raise CannotDo(f"The scheduler did not start: {why}", "Try another --port.") from None


def _prepare() -> "asyncio.Future[Any]":
    """Settles Dask's own settings. The result is done once a signal has come."""
    import dask.config

    dask.config.set(_NO_PAGES)
    for library in ("distributed", "tornado"):  # they log each try at a connection
        logging.getLogger(library).setLevel(logging.CRITICAL)
    signalled = asyncio.Event()
    for number in signals.ENDING:
        asyncio.get_running_loop().add_signal_handler(number, signalled.set)
    return asyncio.ensure_future(signalled.wait())
