"""Rules on the source that import-linter cannot hold."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parent.parent


def files_with(holds):
    return {
        str(file.relative_to(ROOT))
        for room in ("pm", "health", "ops")
        for file in (ROOT / room).rglob("*.py")
        if ".sample" not in str(file) and any(map(holds, ast.walk(ast.parse(file.read_text()))))
    }


def test_only_the_job_itself_changes_its_state():
    def sets_state(node):
        return (
            isinstance(node, ast.Attribute)
            and isinstance(node.ctx, ast.Store)
            and node.attr in ("outcome", "reason", "landing", "live", "absent", "retry", "stuck")
        )

    # A pick and a tool call have an outcome too, and a hold has a reason.
    others = ("pm/planner/record.py", "pm/quota/roster.py", "health/transcripts/")
    assert {name for name in files_with(sets_state) if not name.startswith(others)} == {"pm/job.py"}


def test_all_sql_is_in_the_logbook():
    def is_sql(node):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            return (
                node.func.attr in ("query", "select", "newest")
                and "logbook" in ast.unparse(node.func).lower()
            )
        text = node.value if isinstance(node, ast.Constant) else None
        return isinstance(text, str) and bool(re.match(r"(SELECT|INSERT|UPDATE|DELETE|PRAGMA) ", text))

    assert {str(Path(name).parent) for name in files_with(is_sql)} == {"pm/logbook"}
