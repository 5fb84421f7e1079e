"""The probe: proof, on this machine and with the installed CLI, that the fence holds. It costs nothing.

A pass is remembered under a fingerprint of all that could undo it, and a failure forgets that pass.
"""

import hashlib
import os
import platform
import shutil
from pathlib import Path

import fence
import ops
from ops.agents import AGENTS
from ops.probe.attack import ProbeResult, try_fence
from ops.sandbox.command import sandbox_fault
from pm.book.schema import AgentName, Charter
from pm.files import write_whole
from pm.workspace import Workspace, state_folder

__all__ = ["ProbeResult", "ensure_proved", "prove"]


def prove(workspace: Workspace, charter: Charter, agent: AgentName) -> ProbeResult:
    stamp = _stamp(charter, agent)
    result = try_fence(workspace, charter, agent)
    if result.passed:
        write_whole(stamp, agent)
    else:
        stamp.unlink(missing_ok=True)
    return result


def ensure_proved(workspace: Workspace, charter: Charter, agent: AgentName) -> str | None:
    """What failed, if anything. Probes only when no pass is remembered."""
    if _stamp(charter, agent).exists():
        return sandbox_fault()
    return prove(workspace, charter, agent).failure or None


def _stamp(charter: Charter, agent: AgentName) -> Path:
    """Names no path of the workspace or a repository: one pass holds for them all."""
    cli = AGENTS[agent].CLI
    programs = [cli.program(), *map(Path, filter(None, map(shutil.which, ("bwrap", "socat"))))]
    managed = sorted(file for top in cli.managed_folders for file in Path(top).rglob("*") if file.is_file())
    facts = [
        (agent, cli.version(), platform.release(), os.getuid()),
        [
            (str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns)
            for file in (*programs, *managed)
        ],
        (charter.network, charter.deny_read, charter.unix_sockets),
    ]
    digest = hashlib.sha256(repr(facts).encode())
    for room in (fence, ops):
        for file in sorted(Path(room.__path__[0]).rglob("*")):
            if file.suffix in (".py", ".sh", ".sb"):
                digest.update(file.read_bytes())
    return state_folder() / "proved" / digest.hexdigest()[:32]
