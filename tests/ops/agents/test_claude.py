"""What is particular to Claude Code: on its captured streams, and on the real CLI."""

import json
import os
import shutil
from pathlib import Path

import pytest

from ops.agents import claude
from ops.agents.claude import logins
from ops.agents.claude.transcripts import Launch, collect
from ops.agents.protocol import QuotaWindow
from ops.agents.run_folder import RunFolder, save
from ops.rehearsal.model import KEY, Turn, closing
from pm.book.schema import Account, Charter
from pm.errors import NightError

SAMPLES = Path(__file__).parent / "samples/claude"
CAPTURES = {
    "auth-401": ("auth", 0),
    "connection-refused": ("outage", 0),
    "hook-stopped": ("error", 0.0008),
    "hook-timeout": ("completed", 0.0016),
    "max-budget": ("budget", 1.2),
    "max-turns": ("error", 0.0016),
    "not-logged-in": ("auth", 0),
    "overloaded-529": ("outage", 0),
    "permission-denials": ("completed", 0.004),
    "rate-limit-rejected": ("limit", 0),
    "rate-limit-waiting": ("limit", None),
    "rate-limit-warning": ("completed", 0.0032),
    "refusal": ("error", 0.0016),
    "sandbox-unavailable": ("fence", 0),
    "server-500": ("outage", 0),
    "sigint": ("stopped", 0.0024),
    "sigterm": ("error", None),
    "stop-hook-block": ("completed", 0.0016),
    "stream-stall": ("outage", 0.00042),
    "structured-output": ("completed", 0.0008),
    "structured-output-missing": ("completed", 0.0016),
    "structured-output-retries-exhausted": ("error", 0.004),
    "subagent": ("completed", 0.0055),
    "subagent-background-two-results": ("completed", 0.004),
    "success": ("completed", 0.00274),
    "unknown-model": ("error", 0),
}


@pytest.fixture
def agent():
    return "claude"


@pytest.fixture
def records(tmp_path):
    records = RunFolder(tmp_path / "records")
    save(records.launch, Launch("session", str(tmp_path / "config"), key_may_pay=True))
    return records


@pytest.fixture
def recover(records):
    def recover(capture):
        shutil.copy(SAMPLES / f"{capture}.jsonl", records.stream)
        return claude.recover(records.folder)

    return recover


@pytest.mark.parametrize("capture", sorted(path.stem for path in SAMPLES.iterdir()))
def test_each_capture_has_its_ending_and_cost(recover, capture):
    result = recover(capture)

    assert (result.ending, result.cost_usd) == CAPTURES[capture]
    assert bool(result.detail) == (result.ending != "completed")


def test_denials_of_every_kind_are_listed_once(recover):
    denials = [(denial.tool, denial.detail) for denial in recover("permission-denials").denials]

    assert denials == [
        ("Write", "/home/user/outside/w"),
        ("Bash", "git push"),
        ("Read", "/home/user/outside/secret"),
        ("Bash", "touch h"),
    ]


def test_a_limit_names_its_window_and_reset(recover):
    result = recover("rate-limit-rejected")

    assert result.resets_at == 1798204953
    assert QuotaWindow("five_hour", 100, 1798204953) in result.progress.windows


def test_text_in_place_of_a_structured_answer_is_no_answer(recover):
    assert recover("structured-output-missing").answer is None


def test_an_empty_stream_proves_a_run_free_unless_the_machine_went_down(records):
    records.stream.touch()
    assert claude.recover(records.folder).cost_usd == 0

    records.result.unlink()
    os.utime(records.launch, (0, 0))
    assert claude.recover(records.folder).cost_usd is None


@pytest.mark.slow
def test_a_subagents_transcript_and_cost_are_kept(rig):
    (rig.folder / "workspace/notes").write_text("a diary")
    errand = {"description": "look", "prompt": f"Find the wick. See @{rig.folder}/workspace/notes"}
    rig.script(Turn(tools=[("Agent", errand)], usd=0.5), Turn(closing(), usd=0.25))
    rig.model.script("Find the wick.", Turn(run="true", usd=1), Turn("Found it.", usd=0.125))

    result = rig.run()

    assert (result.message, result.cost_usd, result.last_response_usd) == (closing(), 1.875, 0.375)
    assert len(list((rig.records / "transcript").glob("*/subagents/*.jsonl"))) == 1
    assert not list((rig.folder / "plan/claude/projects").iterdir())
    assert not any("a diary" in str(heard.body) for heard in rig.model.requests)


@pytest.mark.slow
def test_a_command_gets_the_charters_time_and_is_then_killed(rig):
    rig.dial(command_timeout_minutes=1 / 60)
    rig.script(Turn(run="touch begun; sleep 100; touch slept"), Turn(closing()))

    result = rig.run()

    assert result.ending == "completed"
    assert not (rig.copy / "slept").exists()
    assert "timed out after 1s" in rig.last_request()


@pytest.mark.slow
def test_a_key_stored_in_the_config_directory_fails_a_plan(rig):
    rig.log_in("api")
    rig.dial(billing="plan")
    (rig.folder / "api/claude/.claude.json").write_text(json.dumps({"primaryApiKey": KEY}))

    result = rig.run(site=None)

    assert result.ending == "auth" and "billing: api" in result.detail


@pytest.mark.slow
def test_a_silent_service_is_an_outage_for_a_run_with_no_tools(rig, monkeypatch):
    monkeypatch.setattr("ops.agents.watching._FIRST_RESPONSE_SECONDS", 1)
    rig.script(Turn(delay=600))

    assert rig.run(site=None).ending == "outage"


@pytest.mark.slow
def test_asking_for_usage_calls_no_model(rig):
    logins.state_file(Account(id="default")).write_text("{}")
    assert claude.probe_usage(rig.charter, Account(id="default"), rig.folder) == ()
    assert rig.model.requests == []


def test_usage_figures_are_read_from_the_report(tmp_path, monkeypatch):
    """Only a real plan has figures, so a stand-in prints them."""
    limits = [
        {"kind": "session", "percent": 1.0, "resets_at": "2026-12-25T09:00:00.000000+00:00"},
        {"kind": "weekly_all", "percent": 40, "resets_at": None},
        {"kind": "weekly_scoped", "percent": 7, "scope": {"model": {"display_name": "Fable"}}},
        {"kind": "weekly_scoped", "percent": 9, "scope": {"model": None}},
        {"kind": "session", "percent": None},
    ]
    report = {"type": "assistant", "usage_report": {"rate_limits": {"limits": limits}}}
    (program := tmp_path / "claude").write_text(f"#!/bin/sh\necho '{json.dumps(report)}'\n")
    program.chmod(0o755)
    monkeypatch.setenv("CLAUDE_BIN", str(program))
    assert claude.probe_usage(Charter(), Account(id="default"), tmp_path) == ()  # it has never run
    logins.state_file(Account(id="default")).write_text("{}")

    assert claude.probe_usage(Charter(), Account(id="default"), tmp_path) == (
        QuotaWindow("five_hour", 1, 1798189200),
        QuotaWindow("seven_day", 40, None),
        QuotaWindow("seven_day:fable", 7, None),
    )


@pytest.mark.parametrize(
    ("billing", "account", "expected"),
    [
        ("plan", {}, {"CLAUDE_CODE_OAUTH_TOKEN": "inherited", "CLAUDE_CONFIG_DIR": "inherited"}),
        ("plan", {"config_dir": "/logins/work/"}, {"CLAUDE_CONFIG_DIR": "/logins/work/"}),
        ("plan", {"token_file": Path("~/token")}, {"CLAUDE_CODE_OAUTH_TOKEN": "filed"}),
        ("api", {"token_file": Path("~/token")}, {"CLAUDE_CODE_OAUTH_TOKEN": "filed"}),
        ("api", {"config_dir": "/w"}, {"CLAUDE_CONFIG_DIR": "/w", "ANTHROPIC_API_KEY": "inherited"}),
    ],
)
def test_a_run_gets_its_accounts_login_alone(home, monkeypatch, billing, account, expected):
    names = (
        "ANTHROPIC_API_KEY",
        "CLAUDE_CODE_OAUTH_TOKEN",
        "CLAUDE_CONFIG_DIR",
        "CLAUDE_CODE_RETRY_WATCHDOG",
    )
    for name in names:
        monkeypatch.setenv(name, "inherited")
    (home / "token").write_text("\ufefffiled\r\n")

    env = logins.environment(Charter(billing=billing, pass_env=("*",)), Account(id="a", **account))

    assert {name: env[name] for name in names if name in env} == expected


def test_only_listed_variables_are_passed(monkeypatch):
    monkeypatch.setenv("AWS_REGION", "north")
    monkeypatch.setenv("GITHUB_TOKEN", "made-up")

    env = logins.environment(Charter(pass_env=("AWS_*",)), Account(id="a"))

    assert env["AWS_REGION"] == "north" and "GITHUB_TOKEN" not in env


@pytest.mark.slow
@pytest.mark.parametrize("content", [None, b"", b"two words", "token".encode("utf-16")])
def test_a_bad_token_file_is_a_failed_login_that_names_it(rig, content):
    file = rig.folder / "token"
    if content is not None:
        file.write_bytes(content)

    result = rig.run(account=Account(id="a", token_file=file))

    assert (result.ending, result.cost_usd) == ("auth", 0) and str(file) in result.detail


def test_a_relative_config_directory_is_refused():
    with pytest.raises(NightError, match="relative"):
        logins.environment(Charter(), Account(id="a", config_dir="work"))


def test_login_runs_what_login_command_shows(tmp_path, home, monkeypatch):
    """A real login needs a browser and a person, so a stand-in notes how it was called."""
    (program := tmp_path / "claude").write_text(
        '#!/bin/sh\necho "$CLAUDE_CONFIG_DIR $*" > "$0.called"; exit 3'
    )
    program.chmod(0o755)
    monkeypatch.setenv("CLAUDE_BIN", str(program))
    account = Account(id="work", config_dir="~/my work")

    assert claude.login(account) == 3
    assert (tmp_path / "claude.called").read_text() == f"{home}/my work auth login\n"
    assert claude.login_command(account) == f"env 'CLAUDE_CONFIG_DIR={home}/my work' claude auth login"


def test_a_transcript_is_collected_while_another_job_removes_its_own_folder(tmp_path, monkeypatch):
    ours, theirs = (tmp_path / "config/projects" / name for name in ("app-1", "app-2"))
    for folder in (ours, theirs):
        folder.mkdir(parents=True)
    (ours / "session.jsonl").touch()
    scandir = os.scandir

    def gone_just_before(folder):
        if str(folder) == str(theirs):
            theirs.rmdir()
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", gone_just_before)
    collect(records := RunFolder(tmp_path), Launch("session", str(tmp_path / "config"), key_may_pay=False))
    assert (records.transcript / "session.jsonl").exists() and not theirs.exists()
