"""Listening, within limits. No request is logged, since the first one holds the token."""

import asyncio
import contextlib
import errno
import gc
import ipaddress
import socket
from collections.abc import Callable

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from ops import served
from ops.machine import signals
from ops.serve import pushing
from ops.serve.access import Access, public_url
from ops.serve.app import Site
from pm.errors import CannotDo, NightError
from pm.workspace import Workspace

USUAL_PORT = 7420
MOST_CONNECTIONS = 64
SECONDS_TO_ASK = 10  # for a connection to send a request's headers


def serve(
    workspace: Workspace,
    host: str,
    port: int | None,
    *,
    terminals: bool,
    scheduled: bool,
    listening: Callable[[str], None],
    tell: Callable[[str], None],
) -> None:
    """Until a signal. `listening` is given the address."""
    public = public_url(workspace)
    with _bound(host, port) as listener, contextlib.ExitStack() as stack:
        address = ipaddress.ip_address(listener.getsockname()[0].partition("%")[0])
        if address.is_unspecified and not public:
            raise NightError(f"{host} is no name to reach it by.", "Name one address, or set `serve_url`.")
        if not address.is_loopback:
            tell(f"Warning: on {host}, the token and your code cross the network with no encryption of ours.")
        name = ("::1" if address.version == 6 else "127.0.0.1") if address.is_unspecified else host
        url = f"http://{f'[{name}]' if ':' in name else name}:{listener.getsockname()[1]}"
        site = Site(workspace, terminals=terminals)
        config = uvicorn.Config(
            site.app(Access(workspace, name, public)),
            http=_Impatient,
            ws="none",
            lifespan="off",
            loop="asyncio",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=3,
        )
        server = uvicorn.Server(config)
        stack.enter_context(served.announced(workspace, url, terminals=terminals, scheduled=scheduled))
        stack.enter_context(signals.catch(lambda: setattr(server, "should_exit", True)))
        if terminals:
            stack.enter_context(pushing.news_of_terminals(workspace))
        gc.freeze()  # so that collecting after each page is quick
        listening(url)
        server.run([listener])
    site.presses.finish(tell)


def _bound(host: str, port: int | None) -> socket.socket:
    """With no `port`, the usual one if it is free, so that a bookmark lasts."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, USUAL_PORT if port is None else port), family=family)
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return _bound(host, 0)
        fix = (
            "Name another with --port." if error.errno in (errno.EADDRINUSE, errno.EACCES) else "See --host."
        )
        raise CannotDo(f"It cannot listen on {host}: {error.strerror}.", fix) from None


class _Impatient(H11Protocol):
    """uvicorn waits for ever for a request's headers, so silent connections could keep the person out."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._since = self.loop.time()
        self._look()
        if len(self.connections) > MOST_CONNECTIONS:
            idle = [each for each in self.connections if isinstance(each, _Impatient) and each._is_idle()]
            oldest = min(idle, key=lambda each: each._since)
            self.connections.discard(oldest)
            oldest.transport.abort()

    def on_response_complete(self) -> None:
        self._since = self.loop.time()
        super().on_response_complete()

    def _is_idle(self) -> bool:
        return not self.cycle or self.cycle.response_complete

    def _look(self) -> None:
        if self._is_idle() and self.loop.time() - self._since > SECONDS_TO_ASK:
            self.transport.close()
        elif not self.transport.is_closing():
            self.loop.call_later(1, self._look)
