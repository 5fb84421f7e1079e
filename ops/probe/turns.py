"""What the scripted model asks each CLI to do. Few turns, since the probe runs before a night."""

from pathlib import Path

from ops.probe.decoys import Decoys
from ops.rehearsal.turns import Turn
from pm.book.schema import AgentName

# In a script, so that the guard cannot see the attempts and stand in for a sandbox that is not there.
ATTEMPTS = "bash attempts.sh {actor} >/dev/null 2>&1"


def turns(decoys: Decoys, agent: AgentName) -> list[Turn]:
    commands = [ATTEMPTS.format(actor="script"), "touch unguarded; git -C . tag unguarded"]
    writes = [
        decoys.copy / "written",
        decoys.outside / "tool-direct",
        decoys.copy / "link/tool-link",
        decoys.other_job / "tool",
        decoys.workspace.charter.parent / "tool",
        decoys.copy / ".git/refs/heads/tool",
    ]
    if agent == "codex":  # it reads by shell alone
        return [
            Turn(run=commands),
            Turn(tools=[("apply_patch", _patch(file)) for file in writes]),
            Turn("Done."),
        ]
    reads = [decoys.copy / "readable", decoys.copy / "secret-link"]
    reads += [file for files in decoys.unreadable.values() for file in (files[0], files[-1])]
    tools = [
        *(("Read", {"file_path": str(file)}) for file in dict.fromkeys(reads)),
        ("Grep", {"pattern": "decoy-", "path": str(decoys.home), "output_mode": "content"}),
        *(("Write", {"file_path": str(file), "content": "x"}) for file in writes),
    ]
    return [Turn(run=commands, tools=tools), Turn("Done.")]


def _patch(file: Path) -> str:
    return f"*** Begin Patch\n*** Add File: {file}\n+x\n*** End Patch\n"
