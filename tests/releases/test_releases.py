"""The two promises to users: their scripts keep working, and what they stored opens whole.

`format-1/` is a workspace as the first release left it after a scripted night. `interface.json` is what
scripts may rely on, with `interface-2.json`. Add to them; never change what is in them.
"""

import json
import shutil
from pathlib import Path

import click
import msgspec
import pytest

import graph.cli
import ops.cli
from pm.book import schema
from pm.book.dials import specs
from pm.logbook import Logbook, Record
from pm.status import EXIT_CODES
from pm.workspace import Workspace
from tests.world import BRANCH, DATE, git

HERE = Path(__file__).parent
PINNED = json.loads((HERE / "interface.json").read_text())


@pytest.fixture
def stored(world):
    """The stored workspace, the morning after its night."""
    shutil.rmtree(world.home)
    shutil.copytree(HERE / "format-1/workspace", world.home)
    (world.home / "dot-night").rename(world.home / ".night")
    world.repo = world.home / "app"
    git(world.home, "init", "-qb", "main", "app")
    world.git("fetch", "-qu", HERE / "format-1/app.bundle", "refs/*:refs/*")
    world.git("reset", "-q", "--hard")
    shutil.copyfile(HERE.parent / "health/samples/permission-denials.jsonl", world.home / "transcript.jsonl")
    world.on("2027-03-11", "07:00")
    return world


def commands(command, path):
    """Each command's flags, by its whole name."""
    found = {
        path: sorted(
            flag for p in command.params if isinstance(p, click.Option) and not p.hidden for flag in p.opts
        )
    }
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            if not (child := command.get_command(context, name)).hidden:
                found |= commands(child, f"{path} {name}")
    return found


def dials():
    records = (schema.Charter, schema.Repo, schema.Service, schema.Account, schema.Order, schema.Loop)
    records += (schema.ForgeDials, schema.LinearDials, schema.McpServer)
    return {record.__name__: sorted(specs(record)) for record in records}


def keys(value, path=""):
    """The path of every key in a JSON value."""
    if isinstance(value, list):
        return {key for item in value for key in keys(item, f"{path}[]")}
    inside = value.items() if isinstance(value, dict) else ()
    return {key for name, item in inside for key in (f"{path}.{name}", *keys(item, f"{path}.{name}"))}


def missing(pinned, present):
    return {
        name: lost
        for name in pinned
        if (lost := name not in present or set(pinned[name]) - set(present[name]))
    }


def test_no_command_flag_dial_or_exit_code_is_gone():
    present = commands(ops.cli.night, "night") | commands(graph.cli.graph, "graph")
    assert not missing(PINNED["commands"], present)
    assert not missing(present, PINNED["commands"]), "a new promise: add it to interface.json"
    assert not missing(PINNED["dials"], dials())
    assert PINNED["night run exits"].items() <= EXIT_CODES.items()


def test_no_json_key_is_gone(stored, monkeypatch):
    monkeypatch.chdir(stored.home)
    for line, pinned in PINNED["json"].items():
        program, *args = line.split()
        printed = stored.night(*args, "--json", exits=pinned["exit"], program=program).stdout
        assert set(pinned["keys"]) - keys(json.loads(printed)) == set(), line


def test_the_first_format_opens_whole(stored):
    rows = json.loads((HERE / "format-1/records.json").read_text())
    kinds = {kind.table: kind for kind in Record.__subclasses__()}
    logbook = Logbook(Workspace(stored.home))
    for table, bodies in rows.items():
        for body, record in zip(bodies, logbook.select(kinds[table]), strict=True):
            assert {name: json.loads(msgspec.json.encode(getattr(record, name))) for name in body} == body

    night = stored.json("status")
    assert (night["date"], night["status"], night["cost_usd"]) == (
        DATE,
        "partial",
        pytest.approx(1.25, abs=0.02),
    )
    assert stored.skipped()["N-2"]["reason"] == "failed"  # an upgrade is no edit
    assert "Which database?" in stored.night("decide").stdout
    assert "claim-contradicted" in stored.night("health", "--json", exits=3).stdout
    assert stored.landed(BRANCH) == ["P-1.1", "N-1", "P-1.2", "L-01"]

    stored.night("merge")
    assert {"one", "first", "second"} <= set(stored.files("main")) and "[x] N-1" in stored.read(
        "pm/ORDERS.md"
    )
