"""The person's words, the answer to "status?", and the checkpoint."""

import re
from pathlib import Path

from ops.day import checkpoint
from pm.places import day_path
from tests.hooks import SPECIFICATION, Answer, Talk


def test_a_request_and_its_follow_ups_are_kept_privately_through_a_compaction(world, tmp_path):
    talk = Talk(world, NIGHT_HOME=str(tmp_path / "none"))
    assert talk.says("Fix the typo") == Answer() and not talk.record.request
    assert talk.says(SPECIFICATION).claude.endswith("request-1.md.")
    talk.send("Stop.background")
    talk.send("UserPromptSubmit.limit-reset")
    talk.send("UserPromptSubmit.task-notification")
    questions = [f"What is in column {n}?" for n in range(7)]
    for prompt in ("CRONP", "Also quote ```every``` field", *questions, "yes", "Use semicolons"):
        assert talk.says(prompt) == Answer()
    talk.writes("export.py")
    talk.runs("echo x >>README.md")

    assert talk.send("PreCompact.auto") == Answer()
    *_, first, second, _ = talk.start("compact").claude.splitlines()

    request = Path(talk.record.request).read_text()
    assert request == (
        f"## Request, 2027-03-10 23:00\n\n{SPECIFICATION}\n"
        "\n## Follow-up 1, 2027-03-10 23:00\n\nAlso quote ```every``` field\n"
        "\n## Follow-up 2, 2027-03-10 23:00\n\nUse semicolons\n"
    )
    assert talk.record.request in second
    page = Path(re.search(r"/\S+checkpoint\.md", first)[0]).read_text()
    assert request in page and all(question in page for question in questions) and "typo" not in page
    assert f"- {world.repo}/export.py\n- {world.repo}/README.md\n" in page
    assert "Changed: 1 file (README.md).\nUntracked: 1 file (export.py)." in page
    modes = {(path.is_dir(), path.stat().st_mode & 0o777) for path in Path(day_path()).rglob("*")}
    assert modes == {(True, 0o700), (False, 0o600)}

    assert "checkpoint" not in talk.start("resume").claude
    talk.says(SPECIFICATION.replace("CSV", "PDF"))
    page = Path(checkpoint.write(talk.id, "a move to another account")).read_text()
    assert "PDF" in page and re.search(r"An earlier request: \S+request-1.md", page)
    assert "request-2.md" in talk.start("resume").claude


def test_status_gets_five_lines_from_the_plan(world):
    talk = Talk(world)
    assert talk.says("status?").person.startswith("Plan: there is no PLAN.md")
    plan = "\ufeff- [x] T1 Read rows\r\n- [ ] T2 Write rows\r\n- [ ] T3 Total\r\n  - After: T2\r\n"
    (world.repo / "PLAN.md").write_text(plan)
    answer = talk.says("Where are we?")
    *lines, git = answer.person.splitlines()
    assert lines == [
        "Plan: PLAN.md has 1 of 3 done.",
        "Done: T1 Read rows.",
        "Next: T2 Write rows.",
        "Later: T3 Total.",
    ]
    assert git.startswith("Git: On branch main") and answer.claude.endswith(answer.person)

    talk.writes("docs/plans/export.md", "- [ ] A1 One\n  - After: A9\n")
    assert talk.says("status").person.startswith("Plan: docs/plans/export.md:")
