"""`night-hook` around one tool call, against an empty Python.

It is timed at its busiest: another conversation is live in the checkout, and each has edited 200 files.
A call that reaches those files has figures of its own, since only `git status` can say whether to refuse it.
"""

import json
import os
import sys
import time
from pathlib import Path
from unittest import mock

from ops.day import conversations
from tests.bench.guard import EVERYDAY
from tests.bench.measure import Figure, command, medians
from tests.hooks import day_log, sample
from tests.world import make_repo


def figures(scratch: Path) -> list[Figure]:
    env = {"PATH": os.environ["PATH"], "HOME": str(scratch), "CLAUDE_PID": str(os.getpid())}
    with mock.patch.dict(os.environ, env, clear=True):
        repo = make_repo(scratch.resolve() / "code/shop")
        for session, pid in (("own", os.getpid()), ("other", os.getppid())):
            with conversations.changing(session) as record:
                record.pid, record.pid_seen, record.prompts = pid, time.time(), ["A prompt. " * 50] * 10
                record.edited = {f"{repo}/{session}/{n}.py": time.time() for n in range(200)}
                record.checkout, record.ran = (
                    str(repo),
                    [[time.time() - n - 1, time.time() - n] for n in range(300)],
                )

        def hook(event, tool, **given):
            sent = sample(event, session_id="own", cwd=str(repo), tool_name=tool, tool_input=given)
            return command(Path(sys.executable).with_name("night-hook"), input=json.dumps(sent).encode())

        found, empty = [], command(sys.executable, "-I", "-c", "pass")
        for event in ("PreToolUse", "PostToolUse"):
            edit = hook(event, "Edit", file_path=f"{repo}/own/1.py")
            shell = [hook(event, "Bash", command=script) for script in EVERYDAY if "stash" not in script]
            bare, edited, *ran = medians(empty, edit, *shell, rounds=11)
            found += [
                Figure(f"{event}, an edit / empty Python", edited, bare, 3),
                Figure(f"{event}, the slowest of {len(ran)} commands / empty Python", max(ran), bare, 3),
            ]
        (repo / "other").mkdir()
        (repo / "other/1.py").touch()  # untracked, so only `-u` takes it
        with conversations.changing("other") as record:
            record.edited[f"{repo}/other/1.py"] = time.time()
        calls = [hook("PreToolUse", "Bash", command=script) for script in ("git stash", "git stash -u")]
        assert [b"deny" in call().stdout for call in calls] == [False, True]
        passed, refused, bare = medians(*calls, empty, rounds=21)
        found += [
            Figure("PreToolUse, a call that git has to clear / empty Python", passed, bare, 3),
            Figure("PreToolUse, a call that is refused / empty Python", refused, bare, 3),
        ]
        assert not day_log() and len(conversations.live()) == 2, day_log()
    return found
