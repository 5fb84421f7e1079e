"""A whole world in one small file: its workspace, repository, copies, schedule and transcripts.

What belongs to one machine is stored as a name such as `@WORLD@`, and filled in on opening. Claude Code's own
prompts are left out of its transcripts. All else is kept byte for byte.
"""

import contextlib
import json
import os
import re
import shutil
import sqlite3
import sys
import tarfile
from pathlib import Path

import ops
from pm.workspace import Workspace

_PARTS = ("code", "night", "logins/claude/projects", "tools")


def _of_this_machine(world):
    """The longer of two values that overlap comes first."""
    home = os.environ["HOME"]
    return {
        "@CLAUDE@": os.environ["CLAUDE_BIN"],
        "@CODEX@": os.environ["CODEX_BIN"],
        "@PYTHON@": sys.executable,
        "@ENVIRONMENT@": sys.prefix,
        "@SOURCE@": str(Path(ops.__file__).parent.parent),
        "@WORLD@": str(world.home.parent),
        "@HOME@": home,
        "@PROJECT@": re.sub(r"\W|_", "-", home),  # as Claude Code names a folder's transcripts
        "@SOCKETS@": f"/tmp/night-{os.getuid()}",
        "@CLAUDE_SOCKETS@": "/tmp/cc-socks",
        "@ID@": Workspace(world.home).id,
    }


def pack(world, file):
    stage, state = world.home.parent / "stage", Path(os.environ["NIGHT_STATE"])
    needless = shutil.ignore_patterns("proved", "*.sample")  # this machine's probe, and git's sample hooks
    for part in _PARTS:
        shutil.copytree(world.home.parent / part, stage / part, symlinks=True, ignore=needless)
    shutil.copytree(state, stage / "state", symlinks=True, ignore=needless)
    for transcript in (*stage.glob("logins/**/*.jsonl"), *stage.glob("night/**/transcript/*.jsonl")):
        _leave_out_prompts(transcript)
    _replace(stage, {value: name for name, value in _of_this_machine(world).items()})
    with tarfile.open(file, "w:xz") as archive:
        for part in sorted(stage.iterdir()):
            archive.add(part, part.name, filter=_without_owner)
    return stage


def unpack(file, world):
    stage = world.home.parent / "stage"
    with tarfile.open(file) as archive:
        archive.extraction_filter = lambda member, path: member  # our own, and its modes matter
        archive.extractall(stage)
    _replace(stage, _of_this_machine(world))
    shutil.rmtree(world.home)
    shutil.rmtree(world.repo)
    for part in _PARTS:
        shutil.copytree(stage / part, world.home.parent / part, symlinks=True, dirs_exist_ok=True)
    shutil.copytree(stage / "state", os.environ["NIGHT_STATE"], symlinks=True, dirs_exist_ok=True)


def _leave_out_prompts(transcript):
    kept, parents = [], {}
    for row in map(json.loads, transcript.read_text().splitlines()):
        if row.get("parentUuid") in parents:
            row["parentUuid"] = parents[row["parentUuid"]]
        if row.get("leafUuid") in parents:
            row["leafUuid"] = parents[row["leafUuid"]]
        if row["type"] == "attachment":
            parents[row["uuid"]] = row["parentUuid"]
        elif not row["type"].startswith("api-request"):
            kept.append(json.dumps(row, separators=(",", ":")) + "\n")
    transcript.write_text("".join(kept))


def _without_owner(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def _replace(folder, words):
    def replaced(text):
        for old, new in words.items():
            text = text.replace(old, new)
        return text

    for path in sorted(folder.rglob("*"), reverse=True):  # a folder is renamed after what is in it
        if path.is_file() and not path.is_symlink():
            facts, text = path.stat(), os.fsdecode(path.read_bytes())
            if text.startswith("SQLite format 3"):
                _replace_in_records(path, replaced)
            elif replaced(text) != text:
                path.write_bytes(os.fsencode(replaced(text)))
            os.utime(path, ns=(facts.st_atime_ns, facts.st_mtime_ns))
        path.rename(path.with_name(replaced(path.name)))


def _replace_in_records(path, replaced):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.create_function("replaced", 1, replaced)
        for (table,) in db.execute("SELECT name FROM sqlite_master WHERE sql LIKE '%TABLE%body%'").fetchall():
            db.execute(f"UPDATE {table} SET body = replaced(body)")
        db.execute("VACUUM")  # or the old text stays in free pages
