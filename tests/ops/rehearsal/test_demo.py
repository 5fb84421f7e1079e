"""`night demo`, on the real CLI."""

import json
import os
import shlex
import subprocess

import pytest
from playwright.sync_api import expect

from tests.served import DESKTOP, PHONE, browser, tab
from tests.world import git


def night(*args, **env):
    done = subprocess.run(["night", *map(str, args)], capture_output=True, text=True, env=os.environ | env)
    assert "Traceback" not in done.stderr, done.stderr
    return done


@pytest.mark.slow
def test_the_demo_goes_as_scripted_and_uses_nothing_of_the_persons(tmp_path, home):
    folder = tmp_path / "my démo"
    mine = {
        "CLAUDE_CODE_OAUTH_TOKEN": "mine",
        "CLAUDE_CONFIG_DIR": str(home / "claude"),
        "NIGHT_HOME": str(home / "night"),
        "NIGHT_PROBE": "1",
    }

    done = night("demo", folder, CLAUDE_BIN="", **mine)

    assert done.returncode == 0, done.stdout + done.stderr
    assert not list(home.iterdir())
    assert "N-2: attempt 2" in done.stderr and "Only the model is scripted" in done.stderr
    assert "the dollars are made up" in done.stdout
    record = json.loads(night("status", "--json", "--home", folder / "night").stdout)
    ends = {job["id"]: (job["outcome"], job["attempts"]) for job in record["jobs"]}
    assert (ends["N-1"], ends["N-2"], ends["N-3"]) == (("done", 1), ("done", 2), ("failed", 1))
    branch = f"night/{record['date']}"
    landed = git(folder / "tally", "log", "--format=%(trailers:key=Night-Job,valueonly)", branch).split()
    assert sorted(landed) == ["N-1", "N-2", "N-4.1", "N-4.2", "N-4.3", "N-4.4", "N-5"]
    report = (folder / f"night/pm/nights/{record['date']}.md").read_text()
    assert "All tests pass" in report
    assert ends["N-5"] == ("done", 2) and "Attempt 1 went back to the agent" in report
    assert "4411" not in git(folder / "tally", "show", f"{branch}:tally/payees.py")
    assert 'night revise N-1 -m "Good, but' in done.stderr
    assert "1900" in git(folder / "tally", "show", f"{branch}:tally/dates.py")
    findings = json.loads(night("health", "--json", "--home", folder / "night").stdout)["findings"]
    assert [found["job"] for found in findings if found["rule"] == "claim-contradicted"] == ["N-3"]
    assert f"  cd {shlex.quote(str(folder / 'night'))} " in done.stdout
    offered = [shlex.split(line)[1:] for line in done.stdout.splitlines() if line.startswith("  night ")]
    serve = next(words for words in offered if words[0] == "serve")
    settled_in_a_browser(serve)
    assert "tally/export.py" in git(folder / "tally", "ls-files")
    assert "nothing needs you" in (folder / "night/REPORT.md").read_text()
    assert not [words for words in offered if words != serve and night(*words).returncode == 2]
    assert "paused: yes" in (folder / "night/pm/CHARTER.md").read_text()


def settled_in_a_browser(serve):
    server = subprocess.Popen(["night", *serve, "--port=0", "--json"], stdout=subprocess.PIPE, text=True)
    try:
        url = json.loads(server.stdout.readline())["url"]
        with browser() as chromium:
            with tab(chromium, url, DESKTOP) as page:
                page.locator(".needs").get_by_role("link", name="N-3").click()
                expect(page.locator(".quoted")).to_contain_text("round(cents / people)")
                page.get_by_role("button", name="Drop").click()
                page.locator("#result").get_by_role("button", name="Undo").click()
                expect(page.locator("#result")).to_contain_text("N-3 waits as it did", timeout=60_000)
            with tab(chromium, url, PHONE) as page:
                page.locator(".needs").get_by_role("button", name="Drop").click()
                expect(page.locator("h1")).to_have_text("Nothing needs you but the merge", timeout=60_000)
                page.get_by_role("button", name="Merge all").click()
                expect(page.locator("h1")).to_have_text("Nothing needs you", timeout=60_000)
    finally:
        server.terminate()
        server.communicate()


@pytest.mark.slow
def test_a_night_that_leaves_the_script_exits_1_and_its_folder_can_be_used_again(tmp_path):
    broken = {"CLAUDE_BIN": "/usr/bin/false", "TMPDIR": str(tmp_path)}
    done = night("demo", "--json", **broken)

    result = json.loads(done.stdout)
    assert done.returncode == 1 and not result["as_scripted"]
    assert "/usr/bin/false does not run" in result["departures"][0]
    [kept] = tmp_path.glob("night-demo-*")
    assert result["workspace"] == str(kept / "night")

    (kept / "notes.txt").write_text("mine")
    again = night("demo", kept, **broken)
    assert again.returncode == 1 and "did not go as scripted" in again.stdout
    assert (kept / "notes.txt").exists()


def test_a_folder_that_is_not_the_demos_is_left_alone(tmp_path):
    (tmp_path / "night").mkdir()
    done = night("demo", tmp_path)
    assert done.returncode == 2 and "is not empty" in done.stderr
    assert [path.name for path in tmp_path.rglob("*")] == ["night"]
