import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from graph.cli import graph


def record(name, day, more=""):
    text = f"---\nid: {name}\ndate: 2026-03-{day:02}\n{more}\n---\n# About {name}\n"
    Path(f"docs/decisions/{name}.md").write_text(text)


def run(*argv):
    return CliRunner().invoke(graph, argv)


def current(*topic):
    return [each["id"] for each in json.loads(run("current", *topic, "--json").stdout)["current"]]


@pytest.fixture(autouse=True)
def records(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("docs/decisions").mkdir(parents=True)
    Path("docs/decisions/README.md").write_text("# Decisions")
    record("D-1", 1, "topics: [storage]")
    record("D-2", 2, "topics: storage, cost\nsupersedes: D-1")
    record("D-3", 3, "Topics:\n  - Storage\nsupersedes: [d-2]\namends:")
    record("D-4", 4, "topics: [backup]\namends: D-3\nimplements: D-3")


def test_current_keeps_an_amended_record():
    assert current() == ["D-3", "D-4"]
    assert run("current", "storage").stdout == "D-3  2026-03-03  About D-3  [Storage]  (amended by D-4)\n"
    assert "Did you mean storage?" in run("current", "storge").stderr


def test_a_heading_with_no_break_spaces_is_the_title():
    Path("docs/decisions/new.md").write_text("---\nid: D-5\ndate: 2026-04-01\n---\n#\xa0Use\xa0SQLite\n")
    assert json.loads(run("history", "D-5", "--json").stdout)["title"] == "Use SQLite"


def test_a_date_alone_replaces_nothing_and_revives_nothing():
    record("D-5", 9, "topics: storage")
    assert current("storage") == ["D-3", "D-5"]
    assert current("cost") == []


def test_a_proposal_has_no_effect_yet():
    record("D-5", 9, "topics: storage\nstatus: Proposed\nsupersedes: D-3")
    assert current("storage") == ["D-3"]
    assert "not current: proposed" in run("history", "D-5").stdout


def test_history():
    assert run("history", "d-1").stdout.splitlines()[1:] == [
        "D-1 is not current: superseded by D-2",
        "",
        "replaced by:",
        "  D-2  2026-03-02  About D-2  [storage, cost]  (superseded)",
        "  D-3  2026-03-03  About D-3  [Storage]  (current)",
    ]
    assert json.loads(run("history", "D-1", "--json").stdout)["in_force"] == ["D-3"]
    data = json.loads(run("history", "D-3", "--json").stdout)
    assert (data["current"], data["replaces"], data["implemented_by"]) == (True, ["D-2", "D-1"], ["D-4"])
    unknown = run("history", "D-11")
    assert (unknown.exit_code, "Did you mean D-1?" in unknown.stderr) == (2, True)


def test_mermaid():
    lines = [line.strip() for line in run("mermaid").stdout.splitlines()]
    assert {"n1 -->|supersedes| n0", "n3 -.->|amends| n2", "class n2,n3 current"} <= set(lines)


def test_ids_stay_as_typed_in_a_file_from_windows():
    record("1.10", 5)
    record("1.1", 5)
    text = "---\nid: 0012\ndate: 2026-03-06 10:00\nsupersedes:\n\t- 1.10\n---\n"
    Path("docs/decisions/new.md").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert current() == ["D-3", "D-4", "1.1", "0012"]


def test_check_passes_and_names_what_it_skipped():
    Path("docs/decisions/notes.md").write_text("Notes.")
    result = run("check", "--dir", "docs")
    assert (result.exit_code, result.stdout) == (0, "ok: 4 records, 2 current\n")
    assert "notes.md:1: warning: no front matter" in result.stderr


@pytest.mark.parametrize(
    ("matter", "line", "cause"),
    [
        ("id: D-9\ndate: 2026-03-09\nsupersedes: D-44", 4, "unknown id D-44. Did you mean D-4?"),
        ("id: D-1\ndate: 2026-03-09", 2, "duplicate id D-1"),
        ("id: D-9\ndate: 2026-03-01\namends: D-4", 4, "which is newer"),
        ("id: D-9\ndate: 2026-03-01\nsuperseded_by: D-4", 4, "Write `supersedes: D-9` in D-4"),
        ("id: D-9\ndate: 2026-03-09\nsupersedes: D-9", 2, "cycle: D-9 → D-9"),
        ("id: D-9\ndate: 2026-03-09\nsupercedes: D-4", 4, "Did you mean supersedes?"),
        ("id: D-9\ndate: 2026-03-09\namends: D-3\namends: D-4", 5, "given twice"),
        ("id: D-9\ndate: 01/02/2026", 3, "is no date"),
        ("id: D-9\ndate: 2026-03-09\ntopics: {a: b}", 4, "list of words"),
        ("id: D-9\ntitle: a: b", 3, "not YAML"),
        pytest.param("id: " + "[" * 600, 1, "not YAML", id="deep"),
        pytest.param("a: b\n" * 5000, 1, "limit", id="large"),
        ("date: 2026-03-09", 1, "needs one id"),
    ],
)
def test_problems_stop_every_command(matter, line, cause):
    Path("docs/decisions/bad.md").write_text(f"---\n{matter}\n---\n")
    result = run("check", "--json")
    (problem,) = json.loads(result.stdout)["problems"]
    assert (result.exit_code, problem["file"], problem["line"]) == (2, "docs/decisions/bad.md", line)
    assert cause in problem["message"]
    assert run("current").exit_code == 2


def test_no_records_is_not_a_pass(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path / "docs/decisions")
    assert run("check").exit_code == 0
    monkeypatch.chdir(tmp_path.parent)
    assert run("check").exit_code == 2
