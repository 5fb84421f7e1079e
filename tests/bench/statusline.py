"""`night statusline` with a new reading each time, and the band's command, against an empty Python."""

import itertools
import json
import os
import sys
import time
from pathlib import Path

from tests.bench.measure import Figure, command, medians
from tests.hooks import sample
from tests.machine import bare_workspace
from tests.world import make_repo


def figures(scratch: Path) -> list[Figure]:
    workspace, repo = bare_workspace(scratch / "night"), make_repo(scratch / "code/shop")
    workspace.stop_file.touch()
    env = {"PATH": os.defpath, "HOME": str(scratch), "COLUMNS": "100"}
    night, responses = Path(sys.executable).with_name("night"), itertools.count()
    row = json.dumps({"type": "user", "message": {"content": "x" * 950}}).ljust(999) + "\n"

    def beside(megabytes):
        transcript = scratch / f"{megabytes}.jsonl"
        transcript.write_text(row * 1000 * megabytes)
        sent = sample("statusLine", transcript_path=str(transcript), workspace={"current_dir": str(repo)})
        for window in sent["rate_limits"].values():
            window["resets_at"] = time.time() + 3600

        def run():
            sent["cost"]["total_api_duration_ms"] = next(responses)
            line = command(night, "statusline", input=json.dumps(sent).encode(), env=env)().stdout.decode()
            assert "5h 91%" in line and ("needs you" in line or "nights are stopped" in line), line

        return run

    runs = beside(0), beside(200), command(night, "top", "--short", env=env)
    *times, bare = medians(*runs, command(sys.executable, "-I", "-c", "pass", env=env), rounds=21)
    names = ("the status line", "the same beside a 200 MB transcript", "the band's command")
    return [Figure(f"{name} / empty Python", took, bare, 5) for name, took in zip(names, times, strict=True)]
