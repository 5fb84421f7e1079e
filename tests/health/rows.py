"""Transcripts for tests: captures of the real CLIs, and rows written as Claude Code writes them."""

import itertools
import json
import os
import subprocess
from pathlib import Path

SAMPLES = Path(__file__).parent / "samples"
SONNET = "claude-sonnet-4-5-20250929"
_ids = itertools.count()


def night(*args, **env):
    return subprocess.run(["night", *map(str, args)], capture_output=True, text=True, env=os.environ | env)


def write(path, *rows):
    """`rows` are rows or lists of rows."""
    flat = [each for row in rows for each in (row if isinstance(row, list) else [row])]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in flat))
    return path


def assistant(*blocks, id=None, model=SONNET, usage=None, **row):
    usage = usage or {"input_tokens": 1000, "output_tokens": 100}
    message = {"id": id or f"msg_{next(_ids)}", "model": model, "content": list(blocks), "usage": usage}
    about = {"sessionId": "s1", "cwd": "/home/ada/app", "timestamp": "2026-06-01T12:00:00.000Z"}
    return {"message": message, "type": "assistant", **about, **row}


def says(text, **more):
    return assistant({"type": "text", "text": text}, **more)


def person(content, **row):
    return {"type": "user", "message": {"role": "user", "content": content}, **row}


def tool(name, given, output="", error=False, result=None, **row):
    id = f"toolu_{next(_ids)}"
    answer = {"type": "tool_result", "tool_use_id": id, "content": output, "is_error": error}
    use = {"type": "tool_use", "id": id, "name": name, "input": given}
    return [assistant(use, **row), person([answer], **row, **(result or {}))]


def bash(command, output="", **more):
    return tool("Bash", {"command": command}, output, **more)


def edit(path, **more):
    return tool("Edit", {"file_path": path, "new_string": "x"}, **more)


DENIED = {"error": True, "result": {"permissionDecision": {"decision": "reject"}}}
