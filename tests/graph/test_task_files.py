import json

import pytest
from click.testing import CliRunner

from graph.cli import graph
from graph.plan import PlanError, jobs, parse
from graph.ticking import only_ticked, ticked


def task(number, status="pending", needs=(), **more):
    return {"id": number, "title": f"Do {number}", "status": status, "dependencies": list(needs), **more}


def story(name, priority, passes=False, **more):
    return {"id": name, "title": f"Do {name}", "priority": priority, "passes": passes, **more}


def issue(name, status="open", priority=2, **links):
    edges = [{"depends_on_id": to, "type": kind.replace("_", "-")} for kind, to in links.items()]
    return {"id": name, "title": f"Do {name}", "dependencies": edges, "status": status, "priority": priority}


def lines(*issues):
    return "".join(json.dumps(each, separators=(",", ":")) + "\n" for each in issues)


def read(text, **how):
    return {job.id: (job.state, job.needs + job.after) for job in jobs(parse(text, **how))}


TASKS = [
    task(1, "done", [99], subtasks=[task(1)]),
    task(
        2,
        needs=[1],
        details='Keep {"status": "x"} é',
        subtasks=[task(1), task(2, needs=[1]), task(3, needs=["2.2"])],
    ),
    task("3", "in-progress", ["2"], subtasks=[task(1), task(1)]),
    task(4, "deferred"),
    {"id": 5, "title": "No status", "priority": "high"},
]
STORIES = [story("US-2", 2, acceptanceCriteria=["It sorts"]), story("US-3", 10), story("US-1", 1, True)]
ISSUES = lines(
    issue("x-b", parent_child="x-e", blocks="x-a", related="x-z"),
    issue("x-e", "in_progress", blocks="x-z") | {"issue_type": "epic", "design": "One table."},
    issue("x-a", parent_child="x-e", priority=1, blocks="x-gone"),
    issue("x-z", priority=0, discovered_from="x-b", parent_child="x-old"),
    issue("x-old", "closed"),
    issue("x-gone", "tombstone"),
    issue("x-m") | {"issue_type": "merge-request"},
    {"_type": "memory", "key": "a", "value": "b"},
)


@pytest.mark.parametrize("whole", [{"tasks": TASKS, "meta": {}}, {"master": {"tasks": TASKS}}])
def test_task_masters_subtasks_are_jobs_with_their_tasks_edges_and_text(whole):
    assert read(json.dumps(whole)) == {
        "5": ("open", []),
        "1.1": ("done", []),
        "2.1": ("open", ["1.1"]),
        "2.2": ("open", ["2.1", "1.1"]),
        "2.3": ("open", ["2.2", "1.1"]),
        "3.1": ("open", ["2.1", "2.2", "2.3"]),
        "3.1-2": ("open", ["2.1", "2.2", "2.3", "3.1"]),
        "4": ("dropped", []),
    }
    assert 'Keep {"status": "x"} é' in parse(json.dumps(whole)).leaves[2].entry.body


def test_the_tag_is_the_named_one_or_else_task_masters_current_one(tmp_path):
    (file := tmp_path / "tasks/tasks.json").parent.mkdir()
    file.write_text(json.dumps({name: {"tasks": [task(1)]} for name in ("api", "master", "web")}))

    def shown(*args):
        return json.loads(CliRunner().invoke(graph, ["plan", str(file), "--json", *args]).stdout)

    assert shown()["ready"] == ["1"] and "only master is read" in shown()["warnings"][0]["message"]
    (tmp_path / "state.json").write_text('{"currentTag": "web"}')
    assert (shown()["tag"], shown()["ready"], shown()["warnings"]) == ("web", ["web.1"], [])
    assert shown("--tag", "api")["ready"] == ["api.1"]
    assert "Did you mean api?" in shown("--tag", "apy")["problems"][0]["message"]


@pytest.mark.parametrize("whole", [{"userStories": STORIES}, {"tasks": STORIES}, STORIES])
def test_ralphs_stories_go_by_priority(whole):
    assert read(json.dumps(whole)) == {"US-1": ("done", []), "US-2": ("open", []), "US-3": ("open", ["US-2"])}
    assert "## Acceptance criteria\n\n- It sorts" in parse(json.dumps(whole)).leaves[1].entry.body


def test_stories_that_state_their_edges_go_by_those_alone():
    text = json.dumps({"userStories": [story("A", 1, dependsOn=["C"]), story("B", 2), story("C", 3)]})
    assert read(text) == {"A": ("open", ["C"]), "B": ("open", []), "C": ("open", [])}


def test_beads_children_are_jobs_and_only_blocking_edges_count():
    assert read(ISSUES) == {
        "x-z": ("open", []),
        "x-a": ("open", ["x-z"]),
        "x-b": ("open", ["x-a", "x-z"]),
        "x-old": ("done", []),
        "x-m": ("dropped", []),
    }
    assert read(f"[{ISSUES.strip().replace(chr(10), ',')}]") == read(ISSUES)
    plan = parse(ISSUES)
    assert [(each.line, each.message[:6]) for each in plan.warnings] == [(3, "x-gone")]
    assert "One table." in plan.leaves[1].entry.body


@pytest.mark.parametrize(
    ("text", "name", "old", "new"),
    [
        (
            json.dumps({"tasks": TASKS}, indent="\t", ensure_ascii=False),
            "2.3",
            '"Do 3",\n\t\t\t\t\t"status": "pending"',
            '"Do 3",\n\t\t\t\t\t"status": "done"',
        ),
        (json.dumps({"tasks": TASKS}, indent=1), "5", '"id": 5', '"status": "done",\n   "id": 5'),
        (
            "\ufeff" + json.dumps({"userStories": STORIES}, indent=0).replace("\n", "\r\n"),
            "US-3",
            '10,\r\n"passes": false',
            '10,\r\n"passes": true',
        ),
        (ISSUES, "x-a", '"open","priority":1', '"closed","priority":1'),
    ],
)
def test_a_tick_changes_one_status_and_no_other_byte(text, name, old, new):
    [before] = [leaf for leaf in parse(text).leaves if leaf.id == name]
    after = ticked(text, [before.entry])
    assert text.count(old) == 1 and after == text.replace(old, new)
    assert [(leaf.state, leaf.entry.body) for leaf in parse(after).leaves if leaf.id == name] == [
        ("done", before.entry.body)
    ]
    assert only_ticked(text, after) and not only_ticked(text, after.replace("Do ", "Undo "))


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ('{"tasks": [\n{"id": 1,}]}', 2, "not valid JSON"),
        (lines(issue("a")) + "<<<<<<< HEAD\n", 2, "merge conflict"),
        ('// mine\n{"tasks": []}', 1, "not valid JSON"),
        ('{"name": "app"}', 1, "no tasks in a known form"),
        ('{"tasks": [\n{"title": "A"}]}', 2, "no id"),
        ('{"tasks": ["A"]}', 1, "no object"),
        ('{"userStories": [\n\n{"title": "A", "passes": "no"}]}', 3, "neither true nor false"),
        (json.dumps({"tasks": [task(1, needs=[7])]}), 1, "unknown id 7"),
        (json.dumps({"a": {"tasks": []}, "b": {"tasks": []}}), 1, "the tags a, b"),
        (lines(issue("a", parent_child="b"), issue("b", parent_child="a")), 1, "cycle"),
        ('{"a":' * 100_000, 1, "too deeply"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_refused_with_its_line_and_cause(text, line, cause):
    with pytest.raises(PlanError) as refused:
        parse(text)
    assert [(each.line, cause in each.message) for each in refused.value.problems] == [(line, True)]


def test_what_is_on_hold_is_not_called_dropped():
    text = json.dumps(
        {"tasks": [task(1, "review", subtasks=[task(1)]), task(2, "cancelled"), task(3, needs=[1])]}
    )
    shown = CliRunner().invoke(graph, ["plan"], input=text).stdout
    assert "2 open, 1 dropped, 1 on hold" in shown and "3 needs 1.1, which was put on hold (review)" in shown


def test_an_unknown_status_is_not_worked_and_a_title_stays_text():
    plan = parse(json.dumps({"tasks": [task(1, "someday", title="A\n\0\ud83d (needs: 9)")]}))
    assert (plan.leaves[0].state, plan.leaves[0].title) == ("dropped", "A \ufffd\ufffd (needs: 9)")
    assert "'someday' is unknown" in plan.warnings[0].message
