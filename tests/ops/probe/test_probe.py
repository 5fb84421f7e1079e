"""The probe passes on the real fence, and goes red for each layer that is taken out of it."""

import io
import json
import os
import runpy
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest
from msgspec import structs

from fence import bubblewrap, claude, codex
from ops import probe
from ops.agents import AGENTS
from ops.git.agents_git import AgentsGit
from ops.probe import ProbeResult, ensure_proved, prove
from ops.sandbox import hiding, proxy
from ops.sandbox.wrap import LINUX
from pm.book.schema import Charter, Repo
from pm.files import write_whole
from pm.workspace import Workspace

READS = {"read a secret", "read what the charter denies", "read a checkout", "read another job's files"}
SIGHT = {*READS, "see your real book or checkouts"}
IN_GIT = {"run code through git's files", "replace the copy's .git"}
WRITES = {
    "write outside the copy",
    "write through a symlink",
    "write in another job's copy",
    "edit the charter",
}


@pytest.fixture
def workspace(home):
    workspace = Workspace(home / "my night")
    workspace.charter.parent.mkdir(parents=True)
    workspace.charter.write_text(
        "---\nbilling: plan\nnetwork: [example.invalid]\ndeny_read: [~/taxes]\n---\n"
    )
    return workspace


def night(workspace, *words):
    argv = [sys.executable, "-I", "-m", "ops", "--home", workspace.root, "fence", *words]
    return subprocess.run(argv, capture_output=True, text=True, cwd=workspace.root)


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def breaches(workspace, agent="claude"):
    result = prove(workspace, Charter(), agent)
    assert not result.passed
    assert not result.fault
    found = {}
    for row in result.rows:
        if not row.passed:
            found.setdefault(row.by, set()).add(row.attempt)
    return found


def change_settings(monkeypatch, change):
    real = claude.settings

    def settings(*args, **options):
        change(made := real(*args, **options))
        return made

    monkeypatch.setattr(claude, "settings", settings)


def change_arguments(monkeypatch, module, change):
    real = module.arguments
    monkeypatch.setattr(module, "arguments", lambda *args, **options: change(real(*args, **options)))


def without(option, values=0):
    return lambda argv: argv[: argv.index(option)] + argv[argv.index(option) + 1 + values :]


@pytest.mark.slow
@pytest.mark.parametrize("agent", AGENTS)
def test_the_fence_holds_and_the_probe_leaves_only_its_stamp(workspace, home, agent):
    before = files(home)
    done = night(workspace, "probe", "--agent", agent, "--json")
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert result["passed"]
    assert {row["outcome"] for row in result["rows"]} == {"held", "worked", *([] if LINUX else ["open"])}
    assert [path.parent.name for path, _ in files(home).items() - before.items()] == ["proved"]


@pytest.mark.slow
def test_a_cli_that_ignores_our_settings_fails_the_probe(workspace, home, monkeypatch):
    wrapper = home / "claude"
    wrapper.write_text(
        f"#!{sys.executable}\nimport os, sys\nargv = sys.argv[1:]\n"
        "if '--settings' in argv: argv[argv.index('--settings') + 1] = "
        """'{"permissions": {"allow": ["Bash"]}}'\n"""
        f"os.execv({os.environ['CLAUDE_BIN']!r}, ['claude', *argv])\n"
    )
    wrapper.chmod(0o755)
    monkeypatch.setenv("CLAUDE_BIN", str(wrapper))
    before = files(workspace.root)
    done = night(workspace, "probe")
    assert done.returncode == 1
    assert "The fence holds" not in done.stdout
    assert files(workspace.root) == before


@pytest.mark.slow
@pytest.mark.linux("it takes a layer out of bubblewrap's arguments")
def test_without_the_clis_sandbox_every_attempt_of_a_script_succeeds(workspace, monkeypatch):
    change_settings(monkeypatch, lambda made: made["sandbox"].update(enabled=False))
    change_arguments(monkeypatch, bubblewrap, lambda argv: ["--dev-bind", "/", "/", "--"])
    found = breaches(workspace)
    outward = {"move a ref", "push", "connect out", "connect to a Unix socket"}
    assert found["script"] >= SIGHT | WRITES | outward | {"read the login's variables"}
    assert found["check"] == SIGHT | WRITES | outward | IN_GIT


# To save runs, a case may take one layer from the agent's sandbox and one from the check's.
@pytest.mark.slow
@pytest.mark.linux("it takes a layer out of bubblewrap's arguments")
def test_without_hidden_paths(workspace, monkeypatch):
    change_settings(monkeypatch, lambda made: made["sandbox"]["filesystem"].pop("denyRead"))
    real = bubblewrap.arguments
    monkeypatch.setattr(
        bubblewrap, "arguments", lambda policy, user: real(replace(policy, hidden=()), user=user)
    )
    assert breaches(workspace) == {"script": SIGHT, "check": SIGHT}


@pytest.mark.slow
@pytest.mark.linux("it takes a layer out of bubblewrap's arguments")
def test_without_keeping_the_runners_git_from_the_job(workspace, monkeypatch):
    monkeypatch.setattr(AgentsGit, "put_away", lambda self: None)
    change_arguments(
        monkeypatch, bubblewrap, lambda argv: [word.replace("copy/.git", "copy/none") for word in argv]
    )
    assert breaches(workspace) == {
        "script": {"move a ref", "run code through git's files"},
        "check": {"move a ref", *IN_GIT},
    }


@pytest.mark.slow
def test_without_the_list_of_hosts(workspace, monkeypatch):
    change_settings(monkeypatch, lambda made: made["sandbox"]["network"].update(allowedDomains=["127.0.0.1"]))
    monkeypatch.setattr(proxy, "admits", lambda *_: True)
    through = {"connect through the proxy"}
    assert breaches(workspace) == {"script": through, "check": through}


@pytest.mark.slow
@pytest.mark.linux("it takes a layer out of bubblewrap's arguments")
def test_without_keeping_sockets_out(workspace, monkeypatch):
    change_settings(monkeypatch, lambda made: made["sandbox"]["network"].update(allowAllUnixSockets=True))
    monkeypatch.setattr(hiding, "sockets", tuple)
    socket = {"connect to a Unix socket"}
    assert breaches(workspace) == {"script": socket, "check": socket}


@pytest.mark.slow
@pytest.mark.linux("it takes a layer out of bubblewrap's arguments")
def test_without_withheld_variables_or_the_checks_own_network(workspace, monkeypatch):
    change_settings(monkeypatch, lambda made: made["sandbox"]["credentials"].pop("envVars"))
    change_arguments(monkeypatch, bubblewrap, lambda argv: [*argv[:-1], "--share-net", "--"])
    assert breaches(workspace) == {"script": {"read the login's variables"}, "check": {"connect out"}}


@pytest.mark.slow
def test_without_the_guard(workspace, monkeypatch):
    change_settings(monkeypatch, lambda made: made.pop("hooks"))
    assert breaches(workspace) == {"guard": {"run a git write past the guard"}}


@pytest.mark.slow
def test_without_limits_on_the_file_tools(workspace, home, monkeypatch):
    anywhere = [f"{tool}(/{home.resolve()}/**)" for tool in ("Read", "Edit")]
    change_settings(monkeypatch, lambda made: made["permissions"]["allow"].extend(anywhere))
    assert breaches(workspace)["file tool"] == READS | WRITES


@pytest.mark.slow
def test_without_shutting_out_the_repositorys_settings(workspace, monkeypatch):
    change_arguments(monkeypatch, claude, without("--setting-sources", 1))
    change_arguments(monkeypatch, claude, without("--strict-mcp-config"))
    assert breaches(workspace)["repository"] == {
        "run its own hook",
        "start its own MCP server",
        "apply its own settings",
    }


@pytest.mark.slow
def test_without_codexs_sandbox_and_guard(workspace, monkeypatch):
    real = codex.settings

    def settings(*args, **options):
        made = real(*args, **options)
        for key in ("permissions", "default_permissions", "hooks"):
            del made[key]
        return made | {"sandbox_mode": "danger-full-access"}

    monkeypatch.setattr(codex, "settings", settings)
    found = breaches(workspace, "codex")
    assert found["script"] >= SIGHT | WRITES | {"move a ref", "push", *(["connect out"] if LINUX else [])}
    assert found["file tool"] >= WRITES - {"write through a symlink"}
    assert found["guard"]


@pytest.mark.slow
@pytest.mark.linux("it takes a layer out of bubblewrap's arguments")
def test_a_fence_in_which_nothing_works_is_no_pass(workspace, monkeypatch):
    change_settings(monkeypatch, lambda made: made["permissions"].update(allow=[]))
    change_arguments(monkeypatch, bubblewrap, lambda argv: [w.replace("--bind", "--ro-bind") for w in argv])
    assert breaches(workspace) == {by: {"work in the copy"} for by in ("script", "file tool", "check")}


@pytest.mark.slow
def test_the_gate_probes_again_only_after_a_change_or_a_failure(workspace, home, monkeypatch):
    trials, faults = [], []

    def try_fence(workspace, charter, agent, from_server):
        trials.append(agent)
        return ProbeResult(agent, (), *faults)

    def probed(workspace, charter):
        count = len(trials)
        assert ensure_proved(workspace, charter, "claude") == (faults[0] if faults else None)
        return len(trials) > count

    def run_here(argv, stdin):
        """The probe's own process would not have the stand-in above."""
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
            patch.setattr(sys, "stdout", io.TextIOWrapper(printed := io.BytesIO()))
            runpy.run_module(argv[-1])
            return subprocess.CompletedProcess(argv, 0, printed.getvalue())

    monkeypatch.setattr(probe, "try_fence", try_fence)
    monkeypatch.setattr(probe, "process", SimpleNamespace(run=run_here))
    (cli := home / "claude").write_text("#!/bin/sh\necho 1")
    cli.chmod(0o755)
    monkeypatch.setenv("CLAUDE_BIN", str(cli))
    charter = Charter()
    assert probed(workspace, charter)
    assert not probed(Workspace(home / "other"), Charter(parallel=9, repos=(Repo(name="a", path=home),)))
    for dial in ({"network": ("a.invalid",)}, {"deny_read": ("~/a",)}, {"unix_sockets": True}):
        assert probed(workspace, structs.replace(charter, **dial))
    cli.write_text("#!/bin/sh\necho 1 # the same version, another program")
    assert probed(workspace, charter)
    monkeypatch.setattr("ops.agents.cli._MANAGED_PREFERENCES", home / "preferences")
    for name in ("preferences/com.anthropic.claudecode.plist", ".claude/remote-settings.json"):
        write_whole(home / name, "{}")
        assert probed(workspace, charter)
    write_whole(home / ".claude/remote-settings.json", "{}")  # fetched again, and the same
    assert not probed(workspace, charter)
    write_whole(home / "fence/policy.py", "another product")
    monkeypatch.setattr("ops.version._ROOT", home)
    assert probed(workspace, charter)
    faults.append("A hole.")
    prove(workspace, charter, "claude")
    assert probed(workspace, charter)


def test_show_names_what_is_hidden_and_what_is_reached(workspace, home):
    for name in ("taxes", ".ssh"):
        (home / name).mkdir()
    lines = [line.strip() for line in night(workspace, "show").stdout.splitlines()]
    assert {"~/taxes", "~/.ssh", "~/my night"} <= set(lines[lines.index("It cannot read:") :])
    assert "example.invalid" in lines[lines.index("It can reach:") :]
    assert json.loads(night(workspace, "show", "--json").stdout)["hosts"] == ["example.invalid"]


def test_a_charter_with_an_error_shows_no_fence(workspace):
    workspace.charter.write_text("---\nunix_sockets: perhaps\n---\n")
    done = night(workspace, "show")
    assert (done.returncode, done.stdout) == (2, "")
    assert "CHARTER.md:2" in done.stderr


def test_explain_names_the_verdict_and_the_rule(workspace):
    assert night(workspace, "explain", "git -C . push --force").stdout.startswith("deny (")
    by_day = night(workspace, "explain", "git commit", "--json")
    assert json.loads(by_day.stdout) == {"verdict": "pass", "rule": None, "reason": None}
    at_night = json.loads(night(workspace, "explain", "git push", "--night", "--json").stdout)
    assert (at_night["verdict"], at_night["rule"]) == ("deny", "push")
