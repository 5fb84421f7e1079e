"""The guard's time for one call, start-up included, against an empty Python.

$GUARD_COMMANDS may name a file of JSON lines, each with a "command", to use instead of those below.
The commands are only parsed. A refusal by day is an error, since all of them should be harmless.
"""

import json
import os
import statistics
import sys
from pathlib import Path

from tests.bench.measure import Figure, command, seconds

EVERYDAY = [
    "ls -la src 2>/dev/null | head -20",
    "git add -A && git commit -m 'Parse two-digit years'",
    "git push -u origin HEAD",
    "git stash && git rebase main && git stash pop",
    "git switch -c topic; git restore --staged app.py; git clean -n",
    "cd web && npm test 2>&1 | tail -30",
    'for f in $(git ls-files "*.py"); do wc -l "$f"; done | sort -n',
    "cat > notes.md <<'EOF'\nNever run git reset --hard.\nEOF",
    "rm -rf build && uv run python -m build",
]


def figures(scratch: Path) -> list[Figure]:
    scripts = EVERYDAY * 3
    if file := os.environ.get("GUARD_COMMANDS"):
        lines = Path(file).read_text(encoding="utf-8-sig").split("\n")
        scripts = [json.loads(line)["command"] for line in lines if line.strip()]
    day = [Path(sys.executable).with_name("night-guard")]
    night = [sys.executable, "-I", "-m", "fence.guard", "--night"]
    # An installed guard has its bytecode, so this one may write it.
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    times = []
    for script in scripts:
        event = json.dumps({"tool_name": "Bash", "tool_input": {"command": script}, "cwd": str(scratch)})
        runs = [
            command(*argv, input=event.encode(), env=env)
            for argv in (day, night, [sys.executable, "-I", "-c", "pass"])
        ]
        answer = runs[0]()
        if answer.stderr or b"permissionDecision" in answer.stdout:
            raise AssertionError(f"the daytime guard did not pass {script!r}")
        times.append([seconds(run) for run in runs])
    by_day, at_night, empty = map(statistics.median, zip(*times, strict=True))
    return [
        Figure("night-guard / empty Python", by_day, empty, 3),
        Figure("night-guard --night / empty Python", at_night, empty, 3),
    ]
