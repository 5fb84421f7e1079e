"""A job's own throwaway server, in a sandbox of its own.

On Linux it has its own network too. The runner holds its port on the machine's loopback, which a job
reaches only through a proxy that lists that port.
"""

import contextlib
import os
import socket
import sys
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import psutil

from fence.policy import Policy
from ops.machine import process, supervising
from ops.sandbox.relay import accepting, join
from ops.sandbox.temp import private_temp
from ops.sandbox.variables import of_the_job
from ops.sandbox.wrap import LINUX, sandbox, shell
from pm.book.schema import Service
from pm.errors import CannotDo

START_SECONDS = 120
_STOP_SECONDS = 15
_NOBODY = 65534  # PostgreSQL and others refuse to run as root
_SCRIPT = Path(__file__).with_name("service.sh")


@contextlib.contextmanager
def serving(service: Service, job: Policy, env: Mapping[str, str]) -> Iterator[int]:
    """Keep the service up for the block, and give its port. It may read the copy, and write only its own."""
    with private_temp(f"{job.copy} service {service.name}") as folder, contextlib.ExitStack() as stack:
        own, log = folder / "own", folder / "log"
        (own / "data").mkdir(parents=True, mode=0o700)
        (own / "wanted").touch()
        listener = socket.create_server(("127.0.0.1", 0))
        port = listener.getsockname()[1]
        if LINUX:
            stack.enter_context(accepting(listener, lambda client: _forward(client, own / "door")))
        else:
            listener.close()  # the service takes the port itself
        policy = replace(job, copy=own, temp=own, cache=own, lent=(*job.lent, job.copy, job.cache))
        argv = [
            *sandbox(policy, user=_NOBODY if os.getuid() == 0 else None),
            *("/bin/sh", "-c", _SCRIPT.read_text(encoding="utf-8"), service.name, shell(), str(job.copy)),
            *(service.start, service.ready, service.stop),
        ]
        env = {**env, **of_the_job(own / "cache", own), "PORT": str(port), "DATA": str(own / "data")}
        server = stack.enter_context(supervising.running(argv, cwd=Path("/"), env=env, output=log))
        try:
            _await_ready(service, server, own / "ready", log)
            yield port
        finally:
            with contextlib.suppress(OSError, psutil.TimeoutExpired):
                (own / "wanted").unlink()
                server.wait(_STOP_SECONDS if service.stop else 0)


def _await_ready(service: Service, server: psutil.Popen, ready: Path, log: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    while not ready.exists():
        if (ended := server.poll() is not None) or time.monotonic() > deadline:
            what = "did not start" if ended else f"was not ready in {START_SECONDS} s"
            raise CannotDo(
                f"The service {service.name} {what}.\n{process.tail(log, 1000)}".strip(),
                "Mend its `start` or `ready` in the charter.",
            )
        time.sleep(0.02)


def _forward(client: socket.socket, socket_file: Path) -> None:
    if sys.platform == "linux":
        # By descriptor, since the service could have made that file a link to one of the machine's sockets.
        held = os.open(socket_file, os.O_PATH | os.O_NOFOLLOW)
        with socket.socket(socket.AF_UNIX) as server:
            try:
                server.connect(f"/proc/self/fd/{held}")
            finally:
                os.close(held)
            join(client, server)
