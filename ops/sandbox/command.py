"""One shell command inside the runner's own sandbox: a setup, a check, a formatter."""

import contextlib
import os
import secrets
import shutil
import socket
import sys
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from fence.claude import PRELUDE
from fence.policy import Policy
from ops.machine import process, supervising
from ops.machine.process import Watch
from ops.machine.supervising import Ended
from ops.sandbox import proxy
from ops.sandbox.relay import accepting
from ops.sandbox.site import Site
from ops.sandbox.temp import private_temp
from ops.sandbox.wrap import LINUX, sandbox, shell
from pm.errors import CannotDo

_PROXY_PORT = 3128  # on the sandbox's own loopback
_APPARMOR = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")


class NoSandbox(CannotDo):
    """The command never ran, so nothing is known of it."""


def run_fenced(
    site: Site, command: str, *, dir: str = "", seconds: float, output: Path, watch: Watch = lambda: None
) -> Ended:
    """Run `command` in the copy's folder `dir`, with all that it prints going to `output`."""
    with proxied(site.policy, output) as (policy, env):
        started = policy.temp / f".started-{secrets.token_hex(4)}"
        argv = fenced_argv(policy, command, started, env, dir)
        ended = supervising.supervise(
            argv, cwd=Path("/"), env={**site.env, **env}, output=output, seconds=seconds, watch=watch
        )
    # A command may have emptied its temp folder, or run a sandbox of its own; so it takes both signs.
    if ended.exit_code and not ended.stopped and not os.path.lexists(started):
        said = process.tail(output).strip()
        if said.startswith(("bwrap:", "sandbox-exec:")):
            raise NoSandbox(f"The sandbox did not start ({said}).", "`night doctor` tries it again.")
    return ended


def fenced_argv(
    policy: Policy, command: str, started: Path, proxies: Mapping[str, str], dir: str = ""
) -> list[str]:
    """`policy` and `proxies` are as `proxied` gives them. `started` is made once the sandbox is up."""
    prelude = PRELUDE.read_text(encoding="utf-8") if "NIGHT_PROXY_SOCKET" in proxies else ""
    # The folder is entered from inside, since the agent may have made it a link to anywhere.
    script = f'true >"$4"\n{prelude}\ncd "$1" && exec "$2" -c "$3"'
    operands = (str(policy.copy / dir), shell(), command, str(started))
    return [*sandbox(policy), "/bin/sh", "-c", script, "night", *operands]


def sandbox_fault() -> str | None:
    """Why no sandbox works on this machine, and the fix; None if one does."""
    if not LINUX and sys.platform != "darwin":
        return "There is no sandbox for this system. Use Linux, macOS or WSL 2."
    if LINUX and (missing := [name for name in ("bwrap", "socat") if not shutil.which(name)]):
        return (
            f"The sandbox needs {' and '.join(missing)}. "
            "Install the packages bubblewrap and socat, as in `sudo apt install bubblewrap socat`."
        )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        tried = process.run([*sandbox(Policy(folder, folder, folder, ())), "/bin/sh", "-c", ":"], timeout=30)
    if tried.returncode == 0:
        return None
    return f"The sandbox does not start ({tried.stderr.decode(errors='replace').strip()}). {_fix()}"


def _fix() -> str:
    if not LINUX:
        return "Run `night` from a plain terminal: macOS allows no sandbox inside another."
    if _APPARMOR.exists() and _APPARMOR.read_text().strip() == "1":
        return (
            "AppArmor keeps bubblewrap from making user namespaces, as on Ubuntu since 24.04. Put "
            "`abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }` into "
            "/etc/apparmor.d/bwrap and run `sudo apparmor_parser -r /etc/apparmor.d/bwrap`."
        )
    return (
        "It needs user namespaces: see that `sysctl user.max_user_namespaces` is above 0, "
        "and that your container, if this is one, allows them."
    )


@contextlib.contextmanager
def proxied(policy: Policy, output: Path) -> Iterator[tuple[Policy, dict[str, str]]]:
    """A proxy to the policy's destinations, with the policy and the variables that let a command use it."""
    if policy.open_network or not policy.destinations:
        yield policy, {}
        return
    with private_temp(f"{output} proxy") as folder:
        if LINUX:
            listener = socket.create_server(str(folder / "proxy"), family=socket.AF_UNIX)
            port = _PROXY_PORT
            env = {
                "NIGHT_PROXY_SOCKET": str(folder / "proxy"),
                "NIGHT_PORTS": " ".join(map(str, policy.ports)),
            }
        else:
            listener = socket.create_server(("127.0.0.1", 0))
            port, env = listener.getsockname()[1], {}
        url = f"http://127.0.0.1:{port}"
        proxies = {"HTTP_PROXY": url, "HTTPS_PROXY": url, "NO_PROXY": "localhost,127.0.0.1,::1"}
        env |= proxies | {name.lower(): value for name, value in proxies.items()}
        with accepting(listener, lambda client: proxy.answer(client, policy.destinations)):
            yield replace(policy, lent=(*policy.lent, folder)), env
