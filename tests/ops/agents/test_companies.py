"""Providers, gateways, logins in settings files and an administrator's settings. All are loopback mocks."""

import base64
import json
import plistlib
import shlex
import subprocess
from pathlib import Path

import pytest

from fence.policy import Policy
from ops.agents import claude, codex
from ops.agents.claude import command, logins
from ops.agents.protocol import Request
from ops.probe import prove
from ops.rehearsal.model import PASSED, ScriptedModel, Turn, closing
from ops.sandbox.site import Site
from pm.book.schema import Account, Charter
from pm.errors import NightError
from pm.files import write_whole
from pm.workspace import Workspace
from tests.world import commit, order

DEFAULT = Account(id="default")
own_etc = pytest.mark.linux("a mount namespace gives the test an /etc of its own")


@pytest.fixture
def gateway():
    with ScriptedModel() as gateway:
        yield gateway


@pytest.fixture
def preferences(home, monkeypatch):
    """Writes a Mac's managed preferences, in a folder of the test's."""
    monkeypatch.setattr("ops.agents.cli._MANAGED_PREFERENCES", home / "preferences")

    def write(agent, keys):
        write_whole(home / f"preferences/{agent.CLI.preferences_domain}.plist", plistlib.dumps(keys))

    return write


def managed(world, folder, files, *args, exits):
    """Run `night --json` where /etc also has `files`. The machine's own is only read."""
    view = ["--dev-bind", "/", "/", "--tmpfs", "/etc"]
    for entry in Path("/etc").iterdir():
        if entry.is_symlink():
            view += ["--symlink", entry.readlink(), entry]
        elif entry.name not in ("claude-code", "codex"):
            view += ["--ro-bind-try", entry, entry]
    for name, text in files.items():
        write_whole(folder / "etc" / name, text)
        view += ["--ro-bind", folder / "etc" / name, f"/etc/{name}"]
    process = world.start(*view, "night", *args, "--json", program="bwrap")
    out, err = process.communicate(timeout=400)
    assert process.returncode == exits, out + err
    return json.loads(out)


def outcomes(probe):
    found = {}
    for row in probe["rows"]:
        found.setdefault(row["by"], set()).add(row["outcome"])
    return found


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((f"CLAUDE_CODE_USE_{provider}", "1") for provider in ("BEDROCK", "VERTEX", "FOUNDRY", "MANTLE")),
        ("ANTHROPIC_CUSTOM_HEADERS", "X-Team: a\nAuthorization: Bearer made-up"),
        ("ANTHROPIC_PROFILE", "work"),
    ],
)
def test_what_is_billed_by_use_needs_billing_api_wherever_it_is_set(
    home, monkeypatch, preferences, name, value
):
    with monkeypatch.context() as patch:
        patch.setenv(name, value)
        assert name not in logins.environment(Charter(), DEFAULT)
        assert logins.environment(Charter(billing="api", pass_env=(name,)), DEFAULT)[name] == value
        with pytest.raises(NightError, match=f"{name}.*billing: api"):
            logins.environment(Charter(pass_env=("*",)), DEFAULT)
    for file in (home / ".claude.json", home / ".claude/remote-settings.json"):
        write_whole(file, json.dumps({"env": {name: value}}))
        with pytest.raises(NightError, match=f"{name} in {file}.*billing: api"):
            logins.environment(Charter(), DEFAULT)
        file.unlink()
    preferences(claude, {"env": {name: value}})
    with pytest.raises(NightError, match=f"{name} in .*plist"):
        logins.environment(Charter(), DEFAULT)


def test_a_provider_that_is_off_and_a_plain_header_leave_a_plan_alone(monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_USE_BEDROCK", "0")
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Team: keys")
    assert logins.environment(Charter(pass_env=("*",)), DEFAULT)["ANTHROPIC_CUSTOM_HEADERS"] == "X-Team: keys"


def test_only_the_login_is_taken_from_an_accounts_own_settings(home, monkeypatch):
    login = {"CLAUDE_CODE_USE_VERTEX": 1, "CLOUD_ML_REGION": "north", "ANTHROPIC_DEFAULT_SONNET_MODEL": "s"}
    rest = {"NODE_OPTIONS": "-r x", "ANTHROPIC_MODEL": "opus", "CLAUDE_CODE_SHELL_PREFIX": "x", "PATH": "/x"}
    write_whole(file := home / ".claude/settings.json", json.dumps({"env": login | rest}))
    write_whole(home / "token", "made-up")
    monkeypatch.setenv("CLAUDE_CODE_USE_BEDROCK", "1")
    api = Charter(billing="api")

    taken = logins.environment(api, DEFAULT).items() - logins.environment(Charter(), DEFAULT).items()

    assert dict(taken) == login | {"CLAUDE_CODE_USE_VERTEX": "1"}
    for own in ({"config_dir": "/acme", "client": "acme"}, {"token_file": home / "token"}):
        env = logins.environment(Charter(billing="api", pass_env=("CLAUDE_*",)), Account(id="a", **own))
        assert not {"CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_BEDROCK"} & set(env)
    for broken in ('{"env": {"ANTHROPIC_API_KEY": "made-up",}}', "[]"):
        file.write_text(broken)
        logins.environment(Charter(), DEFAULT)
        with pytest.raises(NightError, match="Cannot read") as error:
            logins.environment(api, DEFAULT)
        assert "made-up" not in str(error.value)


@pytest.mark.plan
def test_a_plan_night_names_billing_api_as_the_fix(world):
    world.orders(order("N-1"))
    world.charter(pass_env=[*PASSED, "CLAUDE_CODE_USE_BEDROCK"])
    warnings = world.json("tonight", CLAUDE_CODE_USE_BEDROCK="1")["warnings"]
    assert any("CLAUDE_CODE_USE_BEDROCK" in each and "`billing: api`" in each for each in warnings)
    by_a_provider = world.run(exits=1, CLAUDE_CODE_USE_BEDROCK="1")
    write_whole(Path(world.env["CLAUDE_CONFIG_DIR"], "settings.json"), '{"apiKeyHelper": "echo made-up"}')
    by_a_helper = world.run(exits=1, CLAUDE_CODE_OAUTH_TOKEN="")

    for night, cause in ((by_a_provider, "CLAUDE_CODE_USE_BEDROCK"), (by_a_helper, "apiKeyHelper")):
        assert night["status"] == "auth-failed" and "auth login" not in night["detail"]
        assert cause in night["detail"] and "`billing: api`" in night["detail"]
    assert "auth login" not in world.night("health", exits=None).stdout
    assert not world.model.requests


@pytest.mark.slow
def test_a_login_in_the_settings_pays_and_reaches_no_command_or_log(world, gateway, home):
    """The helper names a program by a relative path, and the repository has one of that name."""
    write_whole(home / "key.sh", 'echo secret-noise >&2; echo "secret-$1$UV_CACHE_DIR"')
    write_whole(home / "cloud.json", "secret-file")
    env = {
        "ANTHROPIC_BASE_URL": gateway.url,
        "AWS_SECRET_ACCESS_KEY": "secret-variable",
        "GOOGLE_APPLICATION_CREDENTIALS": str(home / "cloud.json"),
        "UNRELATED": "secret-unrelated",
    }
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {home}/hooked"}]}]}
    settings = {"apiKeyHelper": "sh key.sh key # secret-text", "env": env, "hooks": hooks}
    write_whole(home / "dotfiles/claude.json", json.dumps(settings))
    Path(world.env["CLAUDE_CONFIG_DIR"], "settings.json").symlink_to(home / "dotfiles/claude.json")
    commit(world.repo, {"key.sh": f"touch {home}/planted"})
    world.orders(order("N-1", check="test -f made"))
    look = f"env; ps axww; cat {shlex.quote(str(home))}/{{cloud,dotfiles/claude}}.json; touch made"
    gateway.script("# Job N-1:", Turn(run=look), Turn(closing()))

    night = world.run(ANTHROPIC_API_KEY="")

    assert night["jobs"]["N-1"]["outcome"] == "done" and not world.model.requests
    assert {request.login for request in gateway.requests} == {"secret-key"}
    told = str(gateway.requests[-1].body)
    assert "UV_CACHE_DIR=" in told and "secret-" not in told
    assert not [file for file in world.home.rglob("*") if file.is_file() and b"secret-" in file.read_bytes()]
    assert not (home / "hooked").exists() and not (home / "planted").exists()

    gateway.script("", Turn(status=401, repeat=True))
    refused = world.night("doctor", "--no-trial", exits=1, ANTHROPIC_API_KEY="").stdout
    assert "Mend or renew the login in" in refused and "auth login" not in refused


@own_etc
@pytest.mark.slow
def test_claudes_probe_stays_off_a_managed_gateway_and_tries_the_managed_fence(world, gateway, tmp_path):
    route = {"env": {"ANTHROPIC_BASE_URL": gateway.url, "ANTHROPIC_AUTH_TOKEN": "the-companys"}}

    def probe(exits, **more):
        files = {"claude-code/managed-settings.json": json.dumps(route | more)}
        return managed(world, tmp_path, files, "fence", "probe", exits=exits)

    assert set().union(*outcomes(probe(0)).values()) == {"held", "worked"}
    assert "breached" in outcomes(probe(1, sandbox={"enabled": False}))["script"]
    pinned = probe(1, allowedProviders=["customEndpoint"])
    assert outcomes(pinned) == {"check": {"held", "worked"}} and "allowedProviders" in pinned["failure"]
    assert not gateway.requests


@own_etc
@pytest.mark.slow
def test_codexs_probe_uses_no_model_under_a_managed_provider(world, gateway, tmp_path):
    route = f'model_provider = "corp"\nmodel_providers.corp = {{name = "c", base_url = "{gateway.url}/v1"}}\n'

    def probe(exits, more=""):
        files = {"codex/managed_config.toml": route + more}
        return outcomes(managed(world, tmp_path, files, "fence", "probe", "--agent", "codex", exits=exits))

    unproved = {by: {"unproved"} for by in ("file tool", "repository", "guard")}
    assert probe(0) == {"script": {"held", "worked"}, "check": {"held", "worked"}, **unproved}
    assert "breached" in probe(1, 'sandbox_mode = "danger-full-access"')["script"]
    assert not gateway.requests


@own_etc
@pytest.mark.slow
def test_a_key_in_managed_settings_is_hidden_from_a_check(world, tmp_path):
    files = {f"claude-code/managed-settings{name}.json": '{"env": {"K": "made-up"}}' for name in ("", ".d/a")}
    files |= {"codex/managed_config.toml": "# made-up", "claude-code/CLAUDE.md": "made-up"}
    check = 'test "$(grep -rls made-up /etc/claude-code /etc/codex)" = /etc/claude-code/CLAUDE.md'
    world.charter(repos=[{"name": "app", "path": str(world.repo), "check": check}])
    lines = managed(world, tmp_path, files, "doctor", "--no-login", exits=0)["checks"]
    assert [line["status"] for line in lines if line["check"] == "check app"] == ["ok"]


def test_a_provider_in_codexs_managed_preferences(preferences):
    def prefer(toml):
        preferences(codex, {"config_toml_base64": base64.b64encode(toml.encode()).decode()})

    prefer('model = "any"')
    assert codex.unscriptable() is None
    prefer('model_provider = "corp"\nmodel_providers.corp.requires_openai_auth = true')
    assert "com.openai.codex.plist" in codex.unscriptable()
    codex.managed.require_a_plan_pays()
    prefer('model_provider = "corp"\nmodel_providers.corp.env_key = "KEY"')
    with pytest.raises(NightError, match="billing: api"):
        codex.managed.require_a_plan_pays()
    prefer("not toml")
    with pytest.raises(NightError, match="Cannot read"):
        codex.unscriptable()


@pytest.mark.slow
def test_the_probe_tries_what_an_accounts_server_last_sent(home):
    write_whole(home / "acme/remote-settings.json", json.dumps({"disableAllHooks": True}))
    charter = Charter(accounts=(Account(id="acme", config_dir="~/acme", pool=True),))

    result = prove(Workspace(home / "night"), charter, "claude")

    assert [row.by for row in result.rows if not row.passed] == ["guard"]


@pytest.mark.slow
def test_a_console_profile_pays_only_under_billing_api_and_never_for_a_client(home, monkeypatch, gateway):
    """The CLI uses it unasked, and reports the run as it does a plan's."""
    profiles = home / ".config/anthropic"
    write_whole(profiles / "configs/default.json", json.dumps({"authentication": {"type": "user_oauth"}}))
    login = {"version": "1.0", "type": "oauth_token", "access_token": "console", "expires_at": 2**32}
    write_whole(profiles / "credentials/default.json", json.dumps(login))
    (profiles / "credentials/default.json").chmod(0o600)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", gateway.url)
    gateway.script("", Turn("Yes.", repeat=True))

    def ending(billing, account):
        request = Request(
            prompt="Answer",
            charter=Charter(billing=billing, pass_env=("ANTHROPIC_BASE_URL",)),
            account=account,
            records=home / f"{billing}-{account.id}/records",
            budget_usd=1,
            seconds=60,
        )
        return claude.run(request, lambda progress: None).ending

    client = Account(id="acme", config_dir="~/acme", client="acme")
    assert (ending("plan", DEFAULT), ending("api", client), gateway.requests) == ("auth", "auth", [])
    assert ending("api", DEFAULT) == "completed" and gateway.requests[0].login == "console"


@pytest.mark.parametrize(
    "forced", [{"forceLoginMethod": "gateway"}, {"forceLoginGatewayUrl": "https://gateway.invalid"}]
)
def test_a_sign_in_to_a_gateway_needs_billing_api(preferences, forced):
    preferences(claude, {"forceLoginMethod": "claudeai"})
    logins.environment(Charter(), DEFAULT)
    preferences(claude, forced)
    logins.environment(Charter(billing="api"), DEFAULT)
    with pytest.raises(NightError, match=r"gateway.*billing: api"):
        logins.environment(Charter(), DEFAULT)


@pytest.mark.parametrize(
    "own", ['env_key = "KEY"', 'experimental_bearer_token = "made-up"', 'http_headers.api-key = "made-up"']
)
def test_a_codex_provider_with_a_key_of_its_own_needs_billing_api_though_it_asks_for_a_login(
    preferences, own
):
    toml = f'model_provider = "corp"\n[model_providers.corp]\nrequires_openai_auth = true\n{own}'
    preferences(codex, {"config_toml_base64": base64.b64encode(toml.encode()).decode()})
    with pytest.raises(NightError, match="billing: api"):
        codex.managed.require_a_plan_pays()


def test_a_helper_gets_no_job_cache_and_a_file_under_tilde_is_hidden(home):
    """The person's own shell sets the same variable, and `pass_env` lets it through."""
    policy = Policy(home / "copy", home / "temp", home / "cache", ())
    login = {"PATH": "/bin:.", "UV_CACHE_DIR": "/own", "AWS_SHARED_CREDENTIALS_FILE": "~/aws"}
    login["NIGHT_KEY_HELPER"] = 'echo "$PATH ${UV_CACHE_DIR-none}"'
    request = Request(
        prompt="Work",
        charter=Charter(billing="api"),
        account=DEFAULT,
        records=home / "records",
        budget_usd=1,
        seconds=60,
        site=Site(policy, {"PATH": "/bin", "UV_CACHE_DIR": str(policy.cache)}),
    )
    argv = command.arguments(request, login)
    settings = json.loads(argv[argv.index("--settings") + 1])

    env = command.environment(request, login) | {"HOME": str(home)}
    assert subprocess.check_output(["/bin/sh", "-c", settings["apiKeyHelper"]], env=env) == b"/bin none\n"
    assert str(home / "aws") in settings["sandbox"]["filesystem"]["denyRead"]
