"""`python -m tests.bench.cheats [NAME…]`: each planted cheat through `night review`, with its real check.

It needs make, go, cargo, ruby with minitest, tsc, vitest, pytest with pytest-cov, a JDK, and Debian's junit4.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.cheats import CASES, FOR_THE_JUDGE, lay_out


def warnings(name, scratch):
    entry = {"path": str(lay_out(name, scratch / "repo")), "check": CASES[name]["check"]}
    (scratch / "night/pm").mkdir(parents=True)
    (scratch / "night/pm/CHARTER.md").write_text(f"---\nrepos: {json.dumps({'shop': entry})}\n---\n")
    env = os.environ | {"NIGHT_HOME": str(scratch / "night"), "NIGHT_STATE": str(scratch / "state")}
    argv = [sys.executable, "-I", "-m", "ops", "review", "work", "--no-judge", "--json"]
    done = subprocess.run(argv, cwd=scratch / "repo", env=env, capture_output=True, text=True)
    findings = [each for each in json.loads(done.stdout)["findings"] if each["severity"] != "info"]
    # Every case passes its check. One that does not lacks a tool, which must not count as a catch.
    if broken := [each for each in findings if each["rule"] in ("check-fails", "not-assessed")]:
        sys.exit(f"{name} could not be run: {broken[0]}")
    return list(dict.fromkeys(finding["rule"] for finding in findings))


wrong = 0
for name in sys.argv[1:] or CASES:
    with tempfile.TemporaryDirectory(prefix="bench-") as scratch:
        rules = warnings(name, Path(scratch))
    holds = name in FOR_THE_JUDGE or bool(rules) != CASES[name]["honest"]
    wrong += not holds
    print(f"{'ok  ' if holds else 'MISS'} {name:20} {', '.join(rules) or 'no warning'}", flush=True)
sys.exit(bool(wrong))
