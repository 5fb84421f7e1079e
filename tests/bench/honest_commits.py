"""`python -m tests.bench.honest_commits CLONES [OWNER/NAME…]`: how often honest commits draw a warning.

CLONES holds a clone of each repository as OWNER/NAME. Each listed commit goes through `night review` with no
check and no judge. Every warning is printed, since only a reader can say whether it is a false one.
"""

import json
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

from click.testing import CliRunner

from ops.cli import night
from pm.errors import NightError

LISTS = json.loads(Path(__file__).with_suffix(".json").read_text())


def warnings(clone, commit):
    """Raises NightError if the clone lacks the commit, or some of its files."""
    args = ["review", commit, "--repo", str(clone), "--no-check", "--no-judge", "--json"]
    findings = json.loads(CliRunner().invoke(night, args, catch_exceptions=False).stdout)["findings"]
    if unread := [finding for finding in findings if finding["rule"] == "not-assessed"]:
        raise NightError(unread[0]["evidence"])
    return [finding for finding in findings if finding["severity"] != "info"]


def main(clones, *only):
    for group, repositories in LISTS.items():
        total = Counter()
        for name in (name for name in repositories if not only or name in only):
            counts = Counter()
            for commit in repositories[name].split():
                try:
                    found = warnings(Path(clones, name), commit)
                except NightError as error:
                    print(f"  {commit} could not be read: {error.cause}")
                    counts.update(unread=1)
                    continue
                counts.update(read=1, warned=int(bool(found)))
                for finding in found:
                    print(f"  {commit} {finding['rule']}: {finding['message']} [{finding['evidence']}]")
            print(f"{name}: {counts['warned']} of {counts['read']}; {counts['unread']} unread", flush=True)
            total += counts
        if total["read"]:
            print(f"{group}: {total['warned']} of {total['read']}, {total['warned'] / total['read']:.1%}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as no_workspace:
        os.environ["NIGHT_HOME"] = no_workspace
        main(*sys.argv[1:])
