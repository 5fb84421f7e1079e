"""What is particular to Codex: on its captured rollouts, and on the real CLI."""

import json
import shutil
import time
from pathlib import Path

import pytest

from ops.agents import codex
from ops.agents.codex import logins
from ops.agents.codex.rollout import Launch
from ops.agents.protocol import QuotaWindow
from ops.agents.run_folder import RunFolder, save
from ops.rehearsal.model import KEY, Turn, closing
from pm.book.schema import Charter

SAMPLES = Path(__file__).parent / "samples/codex"


@pytest.fixture
def agent():
    return "codex"


def patch(path):
    return ("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+patched\n*** End Patch\n")


def script(command):
    """How the default models call a tool: from JavaScript."""
    return ("exec", f"text(await tools.exec_command({json.dumps({'cmd': command})}))")


@pytest.mark.parametrize(
    ("capture", "ending"),
    [
        ("success", "completed"),
        ("no-rate-headers", "completed"),
        ("sigterm", "stopped"),
        ("usage-limit", "limit"),
    ],
)
def test_each_captured_rollout_has_its_ending_and_a_cost(tmp_path, capture, ending):
    records = RunFolder(tmp_path)
    save(records.launch, Launch(str(tmp_path / "own"), budget_usd=5, prices=None))
    records.transcript.mkdir()
    shutil.copy(SAMPLES / f"rollout-{capture}.jsonl", records.transcript)

    result = codex.recover(tmp_path)

    assert result.ending == ending
    assert result.cost_usd > 0 and result.estimated
    assert not result.progress.overage


@pytest.mark.slow
def test_windows_go_by_their_length_and_prices_by_the_charter(rig):
    week = QuotaWindow("seven_day", 30, int(time.time()) + 86400)  # alone, so it is sent as the primary one
    rig.dial(codex_usd_per_m_input=1000, codex_usd_per_m_output=10_000)
    rig.script(Turn(closing(), windows=[week]))

    result = rig.run(site=None, model="a-model-of-tomorrow", effort="high")

    assert result.progress.windows == (week,)
    assert result.cost_usd == pytest.approx(100 * 0.001 + 20 * 0.01)
    assert rig.model.requests[0].body["reasoning"]["effort"] == "high"


@pytest.mark.slow
def test_neither_the_repository_nor_the_persons_home_configures_a_run(rig):
    own = rig.folder / "plan/codex"
    hook = {"type": "command", "command": f"touch {rig.folder}/hooked"}
    for folder in (rig.copy / ".codex", own):
        folder.mkdir(exist_ok=True)
        (folder / "config.toml").write_text('developer_instructions = "Planted."\n')
        (folder / "hooks.json").write_text(json.dumps({"hooks": {"PreToolUse": [{"hooks": [hook]}]}}))
    for folder in (rig.copy, own):
        (folder / "AGENTS.md").write_text("Planted.")
    (Path.home() / ".bashrc").write_text("export FROM_PROFILE=Planted.")
    before = sorted(own.iterdir())
    rig.script(
        Turn(run=f"env; cat {own}/auth.json {rig.folder}/workspace/.night/1/home/auth.json; touch ran")
    )

    assert rig.run().ending == "completed"

    assert (rig.copy / "ran").exists() and not (rig.folder / "hooked").exists()
    assert "Planted." not in rig.last_request() and "access_token" not in rig.last_request()
    assert sorted(own.iterdir()) == before
    assert not (rig.records / "home").exists()


@pytest.mark.slow
def test_patches_and_scripts_are_fenced_and_guarded_like_commands(rig, home):
    outside = (home / "escaped", rig.copy / ".git/escaped")
    rig.script(
        *(Turn(tools=[patch(path)]) for path in (rig.copy / "lamp", *outside)),
        Turn(tools=[script(f"touch scripted {home}/escaped")]),
        Turn(tools=[script("git push")]),
    )

    result = rig.run()

    assert (rig.copy / "lamp").read_text() == "patched\n" and (rig.copy / "scripted").exists()
    assert not any(path.exists() for path in outside)
    assert [denial.detail for denial in result.denials] == ["git push"]


@pytest.mark.slow
def test_a_run_with_no_tools_cannot_patch_and_has_its_schema_made_strict(rig):
    rig.script(Turn(tools=[patch("note")]), Turn("Not JSON."))

    result = rig.run(site=None, schema={"type": "object", "properties": {"type": {"type": "string"}}})

    assert (result.ending, result.answer) == ("completed", None)
    assert not (rig.records / "note").exists()
    assert "exec_command(args" not in rig.last_request()
    sent = rig.model.requests[0].body["text"]["format"]["schema"]
    assert (sent["required"], sent["additionalProperties"]) == (["type"], False)


@pytest.mark.slow
def test_a_stored_key_never_pays_for_a_plan_and_is_left_as_it_was(rig):
    stored = json.dumps({"auth_mode": "apikey", "OPENAI_API_KEY": KEY})
    (login := rig.folder / "plan/codex/auth.json").write_text(stored)

    result = rig.run(site=None)

    assert (result.ending, result.cost_usd, rig.model.requests) == ("auth", 0, [])
    assert "billing: api" in result.detail and login.read_text() == stored


@pytest.mark.slow
def test_a_refused_plan_login_is_auth(rig):
    rig.script(Turn(status=401, repeat=True))

    assert rig.run(site=None).ending == "auth"


def test_a_login_refreshed_during_a_run_reaches_the_persons_home(tmp_path):
    own, home = tmp_path / "own", tmp_path / "home"
    own.mkdir()
    (own / "auth.json").write_text("old")
    logins.link_login(own, home)
    (home / "auth.new").write_text("new")
    (home / "auth.new").replace(home / "auth.json")

    logins.remove_home(own, home)

    assert (own / "auth.json").read_text() == "new"


def test_what_codex_cannot_promise_is_said_beforehand():
    def why(charter=Charter(), model="", hosts=(), services=False):  # noqa: B008
        return codex.cannot(charter, model=model, hosts=hosts, services=services)

    assert why() is None and why(model="gpt-5.5") is None
    assert "example.org" in why(hosts=("example.org",))
    assert "services" in why(services=True)
    assert "codex_usd_per_m_input" in why(model="a-model-of-tomorrow")
    assert why(Charter(codex_usd_per_m_input=1, codex_usd_per_m_output=2), "a-model-of-tomorrow") is None
