import json
import os
import subprocess

import pytest
from click.testing import CliRunner

from graph.cli import graph

PLAN = """\
- [x] 1.1 Schema
- [ ] 1.2 (needs: 1.1) Importer
- [ ] 1.3 (needs: 1.2; after: 1.4) Search page
- [ ] 1.4 (needs: 1.2) Export
- [-] 2.1 Dark mode
- [ ] 2.2 (needs: 2.1) Theme picker
- [ ] 2.3 (needs: 2.2) Theme docs
- [ ] 3.1 (after: 2.2) Changelog

```deps
3.1 requires_terminal 2.1
```
"""


def plan(text, *flags):
    return CliRunner().invoke(graph, ["plan", *flags], input=text)


def test_the_installed_command_on_a_file_from_windows(tmp_path):
    (tmp_path / "PLAN.md").write_text(PLAN, encoding="utf-8-sig", newline="\r\n")
    env = {**os.environ, "PYTHONIOENCODING": "latin-1"}
    run = subprocess.run(["graph", "plan", "PLAN.md"], cwd=tmp_path, env=env, capture_output=True, check=True)
    assert run.stdout.decode().splitlines() == [
        "1 done, 6 open, 1 dropped",
        "ready now: 1.2, 3.1",
        *["", "wave 1: 1.2, 3.1", "  1.2  Importer", "  3.1  Changelog"],
        *["", "wave 2: 1.4", "  1.4  Export"],
        *["", "wave 3: 1.3", "  1.3  Search page"],
        *["", "critical path: 1.2 → 1.4 → 1.3"],
        *["", "blocked:", "  2.2 needs 2.1, which was dropped"],
        "  2.3 needs 2.2, which is blocked because 2.1 was dropped",
    ]


def test_shell_completion():
    env = {**os.environ, "_GRAPH_COMPLETE": "bash_complete", "COMP_WORDS": "graph pl", "COMP_CWORD": "1"}
    assert subprocess.run(["graph"], env=env, capture_output=True, text=True).stdout == "plain,plan\n"


def test_json():
    data = json.loads(plan(PLAN, "-", "--json").stdout)
    assert data["counts"] == {"open": 6, "done": 1, "dropped": 1}
    assert (data["ready"], data["waves"]) == (["1.2", "3.1"], [["1.2", "3.1"], ["1.4"], ["1.3"]])
    assert (data["critical_path"], data["critical_path_minutes"]) == (["1.2", "1.4", "1.3"], None)
    assert data["blocked"][0] == {"id": "2.2", "why": "needs 2.1, which was dropped"}
    fixed = {"id": "3.1", "title": "Changelog", "state": "open", "line": 8, "needs": [], "after": ["2.2"]}
    assert data["items"][-1].items() >= {**fixed, "requires_terminal": ["2.1"]}.items()


def test_estimates_weight_the_path_and_give_slack():
    text = "- [ ] 1. a (est: 10m)\n- [ ] 2. b (needs: 1; est: 20m)\n- [ ] 3. c (est: 1.5h)"
    printed = plan(text).stdout
    assert "critical path: 3 (1h 30m)" in printed
    assert "2  b  (20m, slack 1h)" in printed
    assert [item["slack_minutes"] for item in json.loads(plan(text, "--json").stdout)["items"]] == [60, 60, 0]


def test_mermaid_escapes_titles_and_marks_the_path():
    chart = plan('- [ ] 1. "]; <b>`x`\n- [ ] 2. (needs: 1) end\n- [ ] 3. (after: 1) c', "--mermaid").stdout
    assert [line.strip() for line in chart.splitlines() if "classDef" not in line] == [
        "flowchart TD",
        'n0["1 #34;#93;#59; #60;b#62;#96;x#96;"]',
        'n1["2 end"]',
        'n2["3 c"]',
        "n0 ==> n1",
        "n0 -.->|after| n2",
        "class n0,n1 critical",
    ]


def test_errors_exit_2_with_lines():
    result = plan("- [ ] 1.1 (needs: 1.22) a\n- [ ] 1.2 (needs: 1.2) b", "--json")
    assert result.exit_code == 2
    assert result.stderr.splitlines()[0] == "<stdin>:1: error: unknown id 1.22. Did you mean 1.2?"
    assert [problem["line"] for problem in json.loads(result.stdout)["problems"]] == [1, 2]


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ("- [ ] a\n- [ ] café".encode("cp1252"), [], ":2: error: this is not UTF-8"),
        ("", ["missing.md"], "does not exist"),
        ("", ["--json", "--mermaid"], "Choose one"),
    ],
)
def test_bad_input(text, flags, cause):
    result = plan(text, *flags)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_warnings_go_to_stderr_and_titles_cannot_repaint_the_terminal():
    result = plan("- [?] a \x1b[2J\n- [ ] b")
    assert result.exit_code == 0
    assert "<stdin>:1: warning: [?] is read as open" in result.stderr
    assert "a \ufffd[2J" in result.stdout
    assert "file order" in result.stdout
    assert "no checkboxes" in plan("Prose.").stderr


def test_a_chain_deeper_than_the_stack():
    text = "- [ ] T0 a\n" + "".join(f"- [ ] T{n + 1} (needs: T{n}) a\n" for n in range(1500))
    assert len(json.loads(plan(text, "--json").stdout)["critical_path"]) == 1501
    assert plan(text + "```deps\nT0 needs T1500\n```").stderr.count("→") == 1501
