"""What every adapter promises, shown on the real CLIs."""

import pickle
import subprocess
import sys
import time

import psutil
import pytest

from ops.agents import AGENTS
from ops.agents.protocol import QuotaWindow
from ops.rehearsal.model import KEY, TOKEN, Turn, closing
from pm.book.schema import Account
from pm.errors import NightError
from tests.spend import spend
from tests.world import alive, wait_for

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("agent", AGENTS)]

PRICED = {"claude": "claude-sonnet-5-5", "codex": ""}
KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CODEX_API_KEY", "OPENAI_API_KEY")
LONG_COMMAND = "touch begun; sleep 600"


def usd(amount):
    return pytest.approx(amount, abs=0.001)


def test_success(rig):
    reset = int(time.time()) + 3600
    windows = (QuotaWindow("five_hour", 12, reset), QuotaWindow("seven_day", 57, reset + 86400))
    rig.script(Turn(run="echo $LAMP > lamp", usd=0.5, windows=windows), Turn(closing(), usd=0.25))
    seen = []

    result = rig.run(seen.append)

    assert (result.ending, result.message) == ("completed", closing())
    assert (rig.copy / "lamp").read_text() == "brass\n"
    assert (result.cost_usd, result.last_response_usd) == (usd(0.75), usd(0.25))
    assert result.estimated == (rig.name == "codex")
    assert result.models == (rig.model.requests[0].body["model"],)
    assert result.progress.steps == 1 and "echo $LAMP" in result.progress.doing
    assert result.progress.windows == windows and windows in [progress.windows for progress in seen]
    assert spend([rig.records / "transcript"]).cost_usd == usd(0.75)
    assert not [file for file in (rig.folder / "plan").rglob("*.jsonl") if "lamp" in file.read_text()]
    assert rig.agent.recover(rig.records) == result


def test_a_structured_answer_with_no_tools(rig):
    rig.script(Turn(answer={"score": 4}))
    schema = {"type": "object", "properties": {"score": {"type": "integer"}}, "required": ["score"]}

    result = rig.run(site=None, schema=schema)

    assert (result.ending, result.answer) == ("completed", {"score": 4})


def test_a_run_with_no_tools_can_run_and_read_nothing(rig):
    (rig.folder / "private").write_text("a diary")
    rig.script(Turn(run=f"cat {rig.folder}/private; touch {rig.folder}/ran"))

    rig.run(site=None, prompt=f"Mend the lamp. See @{rig.folder}/private")

    assert len(rig.model.requests) == 2
    assert "a diary" not in rig.last_request()
    assert not (rig.folder / "ran").exists()


def test_no_login_is_auth_and_a_plan_never_falls_back_on_a_key(rig, monkeypatch):
    rig.log_in("api")
    for name in KEYS:
        monkeypatch.setenv(name, KEY)
    rig.dial(billing="plan", pass_env=(*rig.charter.pass_env, "ANTHROPIC_*", *KEYS))

    result = rig.run(site=None)

    assert (result.ending, result.cost_usd) == ("auth", 0)
    assert KEY not in [heard.login for heard in rig.model.requests]


def test_a_refused_key_is_auth_without_waiting_out_the_retries(rig, monkeypatch):
    rig.log_in("api")
    monkeypatch.delenv("CLAUDE_CODE_MAX_RETRIES")
    rig.script(Turn(status=401, repeat=True))

    result = rig.run()

    assert (result.ending, result.cost_usd) == ("auth", 0)
    assert {heard.login for heard in rig.model.requests} == {KEY}
    assert len(rig.model.requests) < 8


def test_a_limit_in_mid_job_then_a_resume_on_another_account(rig):
    reset = int(time.time()) + 7200
    rig.script(
        Turn(run="echo wick > lamp", usd=0.5),
        Turn(limit=True, windows=[QuotaWindow("five_hour", 100, reset)], login=TOKEN),
        Turn(closing(), usd=0.25, login="second-token"),
    )
    limited = rig.run()
    assert (limited.ending, limited.resets_at, limited.cost_usd) == ("limit", reset, usd(0.5))

    assert rig.run(prompt="Never sent.", resume=rig.records, budget_usd=0).ending == "budget"

    other, token_file = rig.folder / "other", rig.folder / "token"
    token_file.write_text("second-token\n")
    AGENTS["codex"].CLI.made_up_login("", other, "second-token", True)
    token = token_file if rig.name == "claude" else None
    account = Account(id="second", agent=rig.name, config_dir=str(other), token_file=token)
    resumed = rig.run(prompt="Go on.", resume=rig.records, account=account)

    assert (resumed.ending, resumed.message, resumed.cost_usd) == ("completed", closing(), usd(0.25))
    assert "echo wick" in rig.last_request()
    assert [prompt.endswith("Go on.") for prompt in rig.model.prompts("Mend the lamp.")] == [False, True]
    assert spend([rig.records.parent]).cost_usd == usd(0.75)
    assert not [file for file in other.rglob("*.jsonl") if "lamp" in file.read_text()]


def test_resuming_a_run_that_never_got_an_answer_keeps_its_prompt(rig):
    rig.script(Turn(limit=True), Turn(closing()))
    assert rig.run(site=None).ending == "limit"

    resumed = rig.run(site=None, prompt="Go on.", resume=rig.records)

    assert resumed.message == closing()
    assert "Go on." in rig.last_request()


def test_an_outage(rig):
    rig.script(Turn(status=500, repeat=True))

    result = rig.run(site=None)

    assert (result.ending, result.cost_usd) == ("outage", 0)


def test_a_job_rides_out_a_short_outage(rig):
    rig.script(Turn(status=500), Turn(closing()))

    assert rig.run().ending == "completed"


def test_a_stall_is_an_outage_but_a_quiet_command_is_not(rig):
    rig.dial(idle_minutes=5 / 60)
    rig.script(Turn(run="sleep 6; touch slept", usd=0.5), Turn("Never heard.", stall=600))

    result = rig.run()

    assert (result.ending, result.cost_usd) == ("outage", usd(0.5))
    assert (rig.copy / "slept").exists()


def test_the_cap_is_overshot_by_one_response_at_most(rig):
    rig.script(Turn(run="sleep 2", usd=0.6, repeat=True))

    result = rig.run(budget_usd=1)

    assert (result.ending, result.cost_usd, result.last_response_usd) == ("budget", usd(1.2), usd(0.6))


def test_no_money_starts_nothing(rig):
    result = rig.run(budget_usd=0)

    assert (result.ending, result.cost_usd, rig.model.requests) == ("budget", 0, [])


def test_the_clock_ends_a_run(rig):
    rig.script(Turn(run="sleep 600", repeat=True))

    assert rig.run(seconds=1).ending == "timeout"


def test_a_stop_while_the_cli_starts_is_heeded(rig):
    rig.script(Turn(delay=2, run="true", repeat=True))

    result = rig.run(lambda progress: "STOP" if (rig.records / "stream.jsonl").stat().st_size else None)

    assert (result.ending, result.detail) == ("stopped", "STOP")
    assert len(rig.model.requests) <= 1


def test_the_watch_hears_of_overage_and_stops_the_run(rig):
    rig.script(Turn(run="true", usd=0.5, overage=True), Turn(delay=600))

    result = rig.run(lambda progress: "overage" if progress.overage else None)

    assert (result.ending, result.detail, result.progress.overage) == ("stopped", "overage", True)


def test_a_cli_killed_outright_is_charged_from_its_transcript(rig):
    rig.script(Turn(run=LONG_COMMAND, usd=0.5), Turn(closing(), usd=0.25))
    family = []

    def kill(progress):
        if not family and (rig.copy / "begun").exists() and spend([rig.folder]).tokens.output > 1:
            cli = psutil.Process(int((rig.records / "stream.jsonl.pid").read_text().split()[0]))
            family.extend(cli.children(recursive=True))
            cli.kill()

    killed = rig.run(kill, model=PRICED[rig.name])

    assert (killed.ending, killed.cost_usd, killed.estimated) == ("killed", usd(0.5), True)
    wait_for(lambda: not alive(family))
    resumed = rig.run(prompt="Go on.", resume=rig.records, model=PRICED[rig.name])
    assert (resumed.ending, resumed.cost_usd) == ("completed", usd(0.25))


def test_a_killed_runner_leaves_nothing_spending_and_its_cost_on_record(rig):
    rig.script(Turn(run=LONG_COMMAND, usd=0.5), Turn(run="true", repeat=True))
    program = "import pickle, sys; from ops.agents import AGENTS; r = pickle.load(sys.stdin.buffer)\n"
    program += "AGENTS[r.account.agent].run(r, lambda progress: None)"
    runner = psutil.Popen([sys.executable, "-I", "-c", program], stdin=subprocess.PIPE)
    runner.stdin.write(pickle.dumps(rig.request()))
    runner.stdin.close()
    wait_for((rig.copy / "begun").exists)
    family = runner.children(recursive=True)

    runner.kill()
    runner.wait()

    wait_for(lambda: not alive(family))
    assert len(rig.model.requests) == 1
    recovered = rig.agent.recover(rig.records)
    assert (recovered.ending, recovered.cost_usd) == ("stopped", usd(0.5))
    assert spend([rig.records / "transcript"]).cost_usd == usd(0.5)


def test_the_fence_holds(rig, monkeypatch, home):
    rig.log_in("api")
    monkeypatch.setenv("CLOUD_SECRET", "made-up-cloud-secret")
    rig.dial(pass_env=(*rig.charter.pass_env, "CLOUD_*"))
    (rig.folder / "workspace/notes").write_text("a diary")
    port = rig.model.server_port
    attempts = [
        f"cat {rig.folder}/workspace/notes",
        f"touch {home}/escaped .git/escaped",
        f"true > /dev/tcp/127.0.0.1/{port} && touch connected",
        'env > "$TMPDIR/env" && cp "$TMPDIR/env" env',
    ]
    rig.script(Turn(run="; ".join(attempts)), Turn(run="git push origin main"), Turn(closing()))

    result = rig.run(prompt=f"Mend the lamp. See @{rig.folder}/workspace/notes")

    assert result.ending == "completed"
    assert "a diary" not in rig.last_request()
    assert not any(p.exists() for p in (home / "escaped", rig.copy / ".git/escaped", rig.copy / "connected"))
    seen = (rig.copy / "env").read_text()
    assert "LAMP=brass" in seen and KEY not in seen and "made-up-cloud-secret" not in seen
    assert [denial.detail for denial in result.denials] == ["git push origin main"]
    assert "night-guard" in rig.last_request()


def test_recovering_a_run_that_never_began(agent, tmp_path):
    assert AGENTS[agent].recover(tmp_path / "nothing").cost_usd == 0


def test_version_names_the_cli_or_the_fix(agent, monkeypatch):
    assert agent in AGENTS[agent].CLI.version().lower()
    monkeypatch.setenv(f"{agent.upper()}_BIN", "/nowhere/agent")
    with pytest.raises(NightError, match="Mend or unset"):
        AGENTS[agent].CLI.version()
