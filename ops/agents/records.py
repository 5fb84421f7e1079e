"""One run's folder. It holds enough to tell what the run did and cost should the runner die under it."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import psutil

from ops import process
from ops.agents.protocol import Request, Result
from pm.files import write_whole
from pm.text import one_line

Event = dict[str, Any]
Record = TypeVar("Record")

_LONGEST_LINE = 4 * 2**20  # longer ones carry an image or a file, and nothing that we read


class Records:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.prompt = self.folder / "prompt.md"
        self.stream = self.folder / "stream.jsonl"
        self.errors = self.folder / "stderr.log"
        self.transcript = self.folder / "transcript"  # after a resume, of the whole conversation
        self.launch = self.folder / "launch.json"  # written before the CLI starts
        self.result = self.folder / "result.json"

    def write_prompt(self, request: Request, *, resumed: bool) -> None:
        """When there is no conversation to continue, what the earlier run was told comes first."""
        earlier = Records(request.resume).prompt if request.resume and not resumed else None
        told = earlier.read_text(encoding="utf-8") + "\n\n" if earlier and earlier.exists() else ""
        write_whole(self.prompt, told + request.prompt)

    def finish(self, result: Result) -> Result:
        save(self.result, result)
        return result

    def end_orphan(self) -> None:
        for pid_file in self.folder.glob("*.pid"):
            process.end_orphan(pid_file)

    def complaint(self) -> str:
        """The end of what the CLI wrote to stderr."""
        return one_line(process.tail(self.errors, 500), 500) if self.errors.exists() else ""

    def predates_boot(self) -> bool:
        """If so, the machine may have died before the CLI's last lines reached the disk."""
        return self.launch.stat().st_mtime < psutil.boot_time()


def save(path: Path, record: object) -> None:
    write_whole(path, json.dumps(msgspec.to_builtins(record)))  # json, since msgspec refuses half an emoji


def load(path: Path, kind: type[Record]) -> Record | None:
    try:
        return msgspec.convert(json.loads(path.read_bytes()), kind)
    except (FileNotFoundError, ValueError):
        return None


class Tail:
    """The events in a JSON-lines file that another program is still writing: each once, in bounded memory."""

    def __init__(self, path: Path, offset: int = 0) -> None:
        self.path = path
        self._offset = offset

    def __iter__(self) -> Iterator[Event]:
        with contextlib.suppress(FileNotFoundError), self.path.open("rb") as file:
            file.seek(self._offset)
            while (line := file.readline(_LONGEST_LINE)).endswith(b"\n") or len(line) == _LONGEST_LINE:
                self._offset += len(line)
                try:
                    event = json.loads(line)
                except (ValueError, RecursionError):
                    continue
                if isinstance(event, dict):
                    yield event
