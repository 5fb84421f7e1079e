"""The probe in a process of its own, for `ensure_proved`. It prints what failed, if anything did."""

import sys
from pathlib import Path

from ops import plain
from ops.probe import prove
from pm.book.schema import AgentName, Charter
from pm.errors import NightError
from pm.workspace import Workspace

root, charter, agent = plain.loads(sys.stdin.buffer.read(), tuple[Path, Charter, AgentName])
try:
    failure = prove(Workspace(root), charter, agent).failure
except NightError as error:
    failure = str(error)
sys.stdout.buffer.write(failure.encode(errors="replace"))
