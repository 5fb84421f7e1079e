"""`night cost` remembers each transcript's total, and still answers as a first reading would."""

import json
import os
import random
from pathlib import Path

from health.transcripts.files import find_named
from tests.bench.cost import MODELS, exchange


def test_a_second_report_follows_every_change(world, tmp_path):
    def write(name, seed):
        rows = exchange(random.Random(seed), name, "2026-06-01", MODELS[0])
        with (folder / f"{name}.jsonl").open("a") as file:
            file.writelines(f"{json.dumps(row)}\n" for row in rows)

    def report(**env):
        remembered = world.json("cost", folder, **env)
        assert remembered == world.json("cost", folder, NIGHT_STATE=str(tmp_path / f"new-{len(seen)}"), **env)
        seen.append(remembered)
        return remembered["cost_usd"]

    folder, seen = tmp_path / "transcripts", []
    folder.mkdir()
    write("b", 1)
    one = report()
    write("b", 2)
    write("a", 1)  # an earlier file that repeats a remembered request
    both = report()
    (folder / "b.jsonl").unlink()
    assert report() == one < both
    report(TZ="Pacific/Kiritimati")
    assert seen[-1]["rows"][0]["day"] == "2026-06-02"
    [memory] = Path.home().glob(".local/state/night-orders/priced.*")
    memory.write_bytes(memory.read_bytes()[:40])
    assert report() == one


def test_a_folder_that_a_night_removes_during_the_search_is_passed_over(tmp_path, monkeypatch):
    (gone := tmp_path / "app-1").mkdir()
    (kept := tmp_path / "session.jsonl").touch()
    scandir = os.scandir

    def gone_just_before(folder):
        if str(folder) == str(gone) and gone.exists():
            gone.rmdir()
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", gone_just_before)
    assert find_named([tmp_path]) == [kept] and not gone.exists()
