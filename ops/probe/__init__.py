"""The probe: proof, on this machine and with the installed CLI, that the fence holds. It costs nothing.

A pass is remembered under a fingerprint of all that could undo it, and a failure forgets that pass.
"""

import hashlib
import os
import platform
import shutil
import sys
from pathlib import Path

from ops import plain
from ops.agents import AGENTS
from ops.machine import process
from ops.probe.attack import ProbeResult, try_fence
from ops.sandbox.command import sandbox_fault
from ops.version import code_digest
from pm.book.schema import AgentName, Charter
from pm.errors import CannotDo
from pm.files import write_whole
from pm.quota.candidates import accounts_of
from pm.text import one_line
from pm.workspace import Workspace, state_folder

__all__ = ["ProbeResult", "ensure_proved", "left_unproved", "prove", "require_proved"]


def prove(workspace: Workspace, charter: Charter, agent: AgentName) -> ProbeResult:
    stamp = _stamp(charter, agent)
    for from_server in _server_settings(charter, agent) or [b""]:
        if not (result := try_fence(workspace, charter, agent, from_server)).passed:
            break
    if result.passed:
        write_whole(stamp, agent)
    else:
        stamp.unlink(missing_ok=True)
    return result


def ensure_proved(workspace: Workspace, charter: Charter, agent: AgentName) -> str | None:
    """What failed, if anything. Probes only when no pass is remembered.

    The probe has a process of its own, since it changes the variables, and jobs may be running in this one.
    """
    if _stamp(charter, agent).exists():
        return sandbox_fault()
    asked = plain.dumps((workspace.root, charter, agent))
    done = process.run([sys.executable, "-I", "-m", "ops.probe"], stdin=asked)
    if done.returncode:
        return f"The probe broke down: {one_line(done.stderr.decode(errors='replace')[-400:], 400)}"
    return done.stdout.decode().strip() or None


def require_proved(workspace: Workspace, charter: Charter, agent: AgentName) -> None:
    if fault := ensure_proved(workspace, charter, agent):
        raise CannotDo(fault, "`night fence probe` shows each attempt.")


def left_unproved(agent: AgentName) -> str | None:
    """What a pass does not cover on this machine, if anything."""
    why = AGENTS[agent].unscriptable()
    return why and (
        f"{why}, so no model drove the probe. The sandbox of commands is proved; the file tools, the guard "
        "and that a repository's own settings are ignored are not."
    )


def _server_settings(charter: Charter, agent: AgentName) -> list[bytes]:
    """What the accounts' organisations last sent, each once."""
    cli = AGENTS[agent].CLI
    usual = os.environ.get(cli.config_variable) or f"~/{cli.config_folder}"
    folders = {account.config_dir or usual for account in accounts_of(charter) if account.agent == agent}
    files = (Path(folder).expanduser() / cli.server_settings for folder in folders if cli.server_settings)
    return sorted({file.read_bytes() for file in files if file.is_file()})


def _stamp(charter: Charter, agent: AgentName) -> Path:
    """Names no path of the workspace or a repository: one pass holds for them all."""
    cli = AGENTS[agent].CLI
    programs = [cli.program(), *map(Path, filter(None, map(shutil.which, ("bwrap", "socat"))))]
    facts = [
        (agent, cli.version(), platform.release(), os.getuid()),
        [
            (str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns)
            for file in (*programs, *cli.managed_files())
        ],
        _server_settings(charter, agent),  # by content, since each fetch rewrites the file
        (charter.network, charter.deny_read, charter.unix_sockets),
    ]
    digest = hashlib.sha256(repr((facts, code_digest("fence", "ops"))).encode())
    return state_folder() / "proved" / digest.hexdigest()[:32]
