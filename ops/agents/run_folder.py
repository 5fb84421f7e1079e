"""One run's folder. It holds enough to tell what the run did and cost even if the runner dies meanwhile."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import psutil

from ops.agents.protocol import Ending, Request, Result
from ops.machine import process, supervising
from pm.files import write_whole
from pm.text import one_line

Json = dict[str, Any]
T = TypeVar("T")

_LONGEST_LINE = 4 * 2**20  # longer ones carry an image or a file, and nothing that we read


class RunFolder:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.prompt = self.folder / "prompt.md"
        self.input = self.folder / "input"  # the CLI's stdin
        self.stream = self.folder / "stream.jsonl"
        self.errors = self.folder / "stderr.log"
        self.transcript = self.folder / "transcript"  # after a resume, of the whole conversation
        self.launch = self.folder / "launch.json"  # written before the CLI starts
        self.result = self.folder / "result.json"
        self._resumes = self.folder / "resumes"

    @classmethod
    def begin(cls, request: Request) -> "RunFolder":
        records = cls(request.records)
        if request.resume:
            write_whole(records._resumes, os.fsencode(request.resume.absolute()))
        write_whole(records.prompt, request.prompt)
        return records

    def earlier(self) -> list["RunFolder"]:
        """The runs that this one goes on from, latest first. One may have ended before its CLI started."""
        if not self._resumes.exists():
            return []
        before = RunFolder(Path(os.fsdecode(self._resumes.read_bytes())))
        return [before, *before.earlier()]

    def to_tell(self, *, resumed: bool) -> str:
        """The prompt; with no conversation to continue, what the earlier runs were told comes first."""
        runs = [self] if resumed else [*reversed(self.earlier()), self]
        prompts = (run.prompt.read_text(encoding="utf-8") for run in runs if run.prompt.exists())
        return "\n\n".join(dict.fromkeys(prompts))

    def finish(self, result: Result) -> Result:
        save(self.result, result)
        return result

    def unstarted(self, ending: Ending, detail: str, fix: str = "") -> Result:
        return self.finish(Result(ending=ending, detail=detail, fix=fix, cost_usd=0))

    def result_or_launch(self, launch_kind: type[T]) -> Result | T:
        """The saved result; else the launch to work one out from, once the CLI is surely gone."""
        if finished := load(self.result, Result):
            return finished
        if (launch := load(self.launch, launch_kind)) is None:
            return Result(ending="error", detail="The CLI was never started.", cost_usd=0)
        for pid_file in self.folder.glob("*.pid"):
            supervising.end_orphan(pid_file)
        return launch

    def kill_cli(self) -> None:
        """Only while it is being supervised, which is when its pid file can be trusted."""
        for pid_file in self.folder.glob("*.pid"):
            with contextlib.suppress(psutil.NoSuchProcess):
                psutil.Process(int(pid_file.read_text().split()[0])).kill()

    def last_errors(self) -> str:
        """The end of what the CLI wrote to stderr."""
        return one_line(process.tail(self.errors, 500), 500) if self.errors.exists() else ""

    def predates_boot(self) -> bool:
        """If so, the machine may have died before the CLI's last lines reached the disk."""
        return self.launch.stat().st_mtime < psutil.boot_time()


def save(path: Path, record: object) -> None:
    write_whole(path, json.dumps(msgspec.to_builtins(record)))  # json, since msgspec refuses half an emoji


def load(path: Path, kind: type[T]) -> T | None:
    try:
        return msgspec.convert(json.loads(path.read_bytes()), kind)
    except (FileNotFoundError, ValueError):
        return None


class Tail:
    """The events in a JSON-lines file that another program is still writing: each once, in bounded memory."""

    def __init__(self, path: Path, offset: int = 0) -> None:
        self.path = path
        self._offset = offset

    def __iter__(self) -> Iterator[Json]:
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
