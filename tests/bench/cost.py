"""`night cost` against ccusage on generated transcripts. BENCH_COST_MB sets their size (default 500).

The rows have the proportions of real sessions: about 2 KB a row and 8 KB a message, one row for each
block, and tool output stored twice. Both programs must report the same tokens.
"""

import contextlib
import json
import os
import random
import subprocess
import sys
import time
import uuid
from pathlib import Path

import psutil

from tests.bench.measure import Figure, command, medians

CCUSAGE = "ccusage@20.0.24"
MODELS = ["claude-sonnet-4-5-20250929", "claude-opus-4-6", "claude-haiku-4-5-20251001"]
CODE = 'def parse(text):\n    """Read a “date”."""\n    return text.split("/")  # day, month, year\n' * 600


def figures(scratch):
    megabytes = int(os.environ.get("BENCH_COST_MB", "500"))
    projects = scratch / "home/.claude/projects"
    write_sessions(projects, megabytes * 10**6)
    install = ["npm", "install", "--silent", "--no-audit", "--no-fund", "--prefix", scratch, CCUSAGE]
    subprocess.run(install, check=True)
    env = {"HOME": str(scratch / "home"), "PATH": os.environ["PATH"]}
    night = [Path(sys.executable).with_name("night"), "cost", "--json", projects]
    ccusage = [scratch / "node_modules/.bin/ccusage", "claude", "daily", "--offline", "--json"]
    actions = [command(*argv, env=env, cwd=scratch) for argv in (night, ccusage)]
    memory = scratch / "home/.local/state/night-orders/priced.msgpack"
    latest, chance = min(projects.rglob("*.jsonl")), random.Random(1)

    def anew():
        memory.unlink(missing_ok=True)
        actions[0]()

    def after_one_more_exchange():
        with latest.open("a", encoding="utf-8") as file:
            file.writelines(
                json.dumps(row, separators=(",", ":")) + "\n"
                for row in exchange(chance, latest.stem, "2026-06-01", MODELS[0])
            )
        actions[0]()

    ours, again, theirs = medians(anew, after_one_more_exchange, actions[1], rounds=7)

    our_report, their_report = (json.loads(action().stdout) for action in actions)
    names = ["inputTokens", "outputTokens", "cacheCreationTokens", "cacheReadTokens"]
    assert list(our_report["tokens"].values()) == [their_report["totals"][name] for name in names]
    memory.unlink()
    return [
        Figure(f"night cost on {megabytes} MB / {CCUSAGE}", ours, theirs, limit=0.7),
        Figure("the same when little has changed since the last call", again, theirs, limit=0.2),
        Figure(f"night cost on {megabytes} MB, peak memory / 100 MB", peak_mb(night, env), 100, 1, "MB"),
    ]


def peak_mb(argv, env):
    """The most resident memory of the command and its children together, with shared pages counted twice."""
    peak = 0
    with psutil.Popen(argv, env=env, stdout=subprocess.DEVNULL) as child:
        while child.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                peak = max(
                    peak, sum(each.memory_info().rss for each in [child, *child.children(recursive=True)])
                )
            time.sleep(0.01)
    return peak / 10**6


def write_sessions(projects, size):
    chance = random.Random(0)
    while size > 0:
        session = str(uuid.UUID(int=chance.getrandbits(128)))
        path = projects / f"-home-user-app{chance.randrange(12)}/{session}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        day, model = f"2026-06-{chance.randint(1, 30):02}", chance.choice(MODELS)
        with path.open("w", encoding="utf-8") as file:
            for _ in range(chance.randint(10, 300)):
                for row in exchange(chance, session, day, model):
                    print(json.dumps(row, separators=(",", ":"), ensure_ascii=False), file=file)
        size -= path.stat().st_size


def exchange(chance, session, day, model):
    def row(kind, message, **more):
        return {
            "parentUuid": str(uuid.UUID(int=chance.getrandbits(128))),
            "isSidechain": False,
            "userType": "external",
            "cwd": "/home/user/app",
            "sessionId": session,
            "version": "2.0.76",
            "gitBranch": "main",
            # Claude Code writes an assistant row's type after its message.
            **({"type": kind, "message": message} if kind == "user" else {"message": message, "type": kind}),
            "uuid": str(uuid.UUID(int=chance.getrandbits(128))),
            "timestamp": f"{day}T12:{chance.randrange(60):02}:00.000Z",
            **more,
        }

    def text(typical):
        return CODE[: int(chance.expovariate(1 / typical))]

    name, written = f"{chance.getrandbits(96):024x}", chance.randrange(4000)
    usage = {
        "input_tokens": chance.randrange(1, 20),
        "cache_creation_input_tokens": written,
        "cache_read_input_tokens": chance.randrange(150_000),
        "cache_creation": {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": written},
        "output_tokens": chance.randrange(1, 2000),
        "service_tier": "standard",
    }
    call = {"type": "tool_use", "id": f"toolu_{name}", "name": "Bash", "input": {"command": text(500)}}
    for block in ({"type": "text", "text": text(500)}, call):
        message = {
            "model": model,
            "id": f"msg_{name}",
            "role": "assistant",
            "content": [block],
            "usage": usage,
        }
        yield row("assistant", message, requestId=f"req_{name}")
    output = text(2000)
    result = {"tool_use_id": call["id"], "type": "tool_result", "content": output}
    yield row("user", {"role": "user", "content": [result]}, toolUseResult={"stdout": output, "stderr": ""})
