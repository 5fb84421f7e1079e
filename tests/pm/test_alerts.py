from concurrent.futures import ThreadPoolExecutor

from pm.alerts import alerts, clear_alert, raise_alert
from pm.workspace import Workspace


def test_the_page_exists_only_while_a_cause_stands(tmp_path):
    workspace, page = Workspace(tmp_path), tmp_path / "ALERT.md"
    assert raise_alert(workspace, "login", "Log in.")
    assert not raise_alert(workspace, "login", "Log in again.")
    assert raise_alert(workspace, "repo/app", "It is \x1b[31mgone.")
    assert alerts(workspace) == {"login": "Log in again.", "repo/app": "It is \ufffd[31mgone."}
    clear_alert(workspace, "repo/app")
    assert page.read_text() == "# Alert\n\n## login\n\nLog in again.\n"
    clear_alert(workspace, "login")
    clear_alert(workspace, "never-raised")
    assert not page.exists()


def test_writers_at_once_lose_nothing(tmp_path):
    workspace = Workspace(tmp_path)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: raise_alert(workspace, f"cause-{number}", "text"), range(16)))
    assert (tmp_path / "ALERT.md").read_text().count("## cause-") == 16
