import json

import pytest
from click.testing import CliRunner

from ops.cli import night as group
from tests.standing import Calendar
from tests.world import make_repo


@pytest.fixture
def calendar(tmp_path):
    make_repo(tmp_path / "night/app")
    return Calendar(tmp_path / "night")


@pytest.fixture
def night(calendar, monkeypatch):
    """The `night` command in this process, on the calendar's date. JSON comes back parsed."""

    def run(*args):
        monkeypatch.setenv("NIGHT_HOME", str(calendar.workspace.root))
        monkeypatch.setenv("NIGHT_NOW", f"{calendar.date}T23:00:00")
        result = CliRunner().invoke(group, args, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout) if "--json" in args else result.output

    return run
