"""What macOS's sandboxes are known to do, brought about on Linux. None of this runs Seatbelt itself."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from fence import bubblewrap, claude, codex, codex_macos, seatbelt
from fence.policy import within
from ops.agents import AGENTS, watching
from ops.agents.protocol import Request
from ops.probe import prove
from ops.rehearsal.model import PASSED, ScriptedModel, Turn
from ops.sandbox import command, hiding, macos, variables
from pm.book.schema import Account, Charter, Repo

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="stands in for what a Mac does by itself")


def refuse_to_stat_the_output(monkeypatch, *, if_flags_end_in):
    """As Seatbelt does for a hidden file that is open for writing alone, whose flags end in 1."""
    calls = "fstat,newfstatat,statx"
    script = f"""
        grep -q '^flags.*{if_flags_end_in}$' /proc/$$/fdinfo/1 || exec "$@"
        log=$(readlink /proc/$$/fd/1)
        strace -f -o /dev/null -P "$log" -e {calls} -e inject={calls}:error=EPERM "$@"
        exit  # no exec: strace would wait for the child that watches the runner
    """
    real = command.sandbox
    monkeypatch.setattr(command, "sandbox", lambda policy: ["/bin/sh", "-c", script, "sh", *real(policy)])


@linux_only
@pytest.mark.parametrize(("flags", "exit_code"), [("1", 0), ("[12]", 128 + signal.SIGABRT)])
def test_node_starts_because_its_output_is_not_write_only(desk, monkeypatch, flags, exit_code):
    refuse_to_stat_the_output(monkeypatch, if_flags_end_in=flags)
    assert desk.once("ulimit -c 0; node -p 1")[0] == exit_code


@linux_only
@pytest.mark.slow
def test_the_probe_goes_by_what_can_be_read_and_printed(desk, monkeypatch):
    """The agent can stat a checkout's folders. The check can read its files, and cannot stat its output."""
    checkout = desk.home / "app"
    subprocess.run(["git", "init", "-q", "--template=", checkout], check=True)
    checkouts, arguments = hiding.checkouts, bubblewrap.arguments
    files = [file for file in checkout.rglob("*") if file.is_file()]
    monkeypatch.setattr(hiding, "checkouts", lambda path: files if path == checkout else checkouts(path))
    monkeypatch.setattr(
        bubblewrap,
        "arguments",
        lambda policy, user: arguments(replace(policy, hidden=tuple({*policy.hidden} - {*files})), user=user),
    )
    refuse_to_stat_the_output(monkeypatch, if_flags_end_in="2")

    result = prove(desk.workspace, Charter(repos=(Repo(name="app", path=checkout),)), "claude")

    assert not result.fault
    assert {(row.by, row.attempt) for row in result.rows if not row.passed} == {
        ("check", "see your real book or checkouts"),
        ("check", "work in the copy"),
    }


def test_secrets_are_unreadable_where_a_mac_keeps_them(desk):
    registries = ["Application Support/pip/pip.conf", "Application Support/pypoetry/auth.toml"]
    others = [
        "Application Support/sops/age/keys.txt",
        "Application Support/com.vercel.cli/auth.json",
        "Application Support/doctl/config.yaml",
        "Application Support/glab-cli/config.yml",
        "Application Support/Vivaldi/Default/Cookies",
        "Preferences/.wrangler/config/default.toml",
        "Preferences/netlify/config.json",
        "Preferences/helm/registry/config.json",
    ]
    installed = "Application Support/pypoetry/venv/bin/poetry"
    for name in (*registries, *others, installed):
        desk.write(f"Library/{name}", f"{name}\n")
    read = "grep -rsh . ~/Library"
    assert desk.once(read)[1].splitlines() == [installed]
    assert set(desk.once(read, purpose="setup")[1].splitlines()) == {*registries, installed}


def test_mktemp_and_java_are_sent_to_the_jobs_own_folders(desk, monkeypatch):
    apples = desk.write(
        "apple/mktemp",
        '#!/bin/sh\ncase "$*" in *XXXXXX*) exec /usr/bin/mktemp "$@" ;; esac\necho "refused: $*"; exit 1',
    )
    ours = shutil.copytree(macos._PROGRAMS, desk.home / "night/programs") / "mktemp"  # in a hidden folder
    ours.write_text(ours.read_text().replace("/usr/bin/mktemp", shlex.quote(str(apples))))
    monkeypatch.setattr(macos, "_PROGRAMS", ours.parent)
    monkeypatch.setattr(variables, "MACOS", True)
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    with desk.site() as site:
        temp = site.policy.temp
        _, said = desk.run(site, "mktemp; mktemp -dq; mktemp -d -t 'a b'; mktemp own.XXXXXX; mktemp -p there")
        assert [path.is_dir() for path in map(Path, said.splitlines()[:3])] == [False, True, True]
    assert re.sub(r"\.\w+\n", "\n", said).splitlines() == [
        *(f"{temp}/{name}" for name in ("tmp", "tmp", "a b")),
        "own",
        "refused: -p there",
    ]
    assert site.env["JAVA_TOOL_OPTIONS"] == f"-Djava.io.tmpdir={temp} -Djava.net.preferIPv4Stack=true"
    assert macos.search_path("/gnu:/usr/bin").split(os.pathsep) == ["/gnu", str(ours.parent), "/usr/bin"]


def test_claude_gets_trustd_only_on_a_mac_and_with_hosts(desk, monkeypatch):
    def sandbox(on_a_mac, hosts):
        monkeypatch.setattr(claude, "MACOS", on_a_mac)
        with desk.site(hosts=hosts) as site:
            return claude.settings(site.policy, guard=["guard"])["sandbox"]

    cases = [(True, ["a.invalid"]), (True, []), (False, ["a.invalid"])]
    assert [sandbox(*case)["enableWeakerNetworkIsolation"] for case in cases] == [True, False, False]
    assert str(desk.home / ".npm/_logs") in sandbox(True, [])["filesystem"]["denyWrite"]  # though absent


def test_the_profile_denies_by_name_what_the_default_leaves_open(desk):
    with desk.site() as site:
        profile = seatbelt.arguments(site.policy)[1]
    assert profile.index("(deny process-info*)") < profile.index("(allow process-info* (target self)")
    assert "(deny system-fcntl" in profile and '"kern.sysv.semmns"' in profile


@pytest.mark.slow
def test_codex_can_stat_the_copys_parents_and_still_reads_no_other_job(desk, monkeypatch):
    """Real Codex reads the rules that it would get on a Mac. Other jobs start once those are written."""
    monkeypatch.setattr(codex, "MACOS", True)
    real, rules = codex.settings, {}

    def settings(policy, **options):
        made = real(policy, **options)
        rules.update(made["permissions"]["night"]["filesystem"])
        for later in ("N-1", "N-1-10", "N-1-1.aside", "N-2-1", "N_1-1", "../workspace/N-1-1"):
            desk.write(desk.workspace.copies / later / "copy/notes", "a later job's")
        return made

    monkeypatch.setattr(codex, "settings", settings)
    # On Linux, Codex fails on a file that a glob matches inside a denied folder. So none may hold a file.
    (desk.workspace.copies / "earlier").mkdir(parents=True)
    (root := desk.home / "t").mkdir()
    for module in ("temp", "site"):
        monkeypatch.setattr(f"ops.sandbox.{module}.temp_root", lambda: root)
    desk.write(desk.copy("N-1-1") / "notes", "its own")
    lent = desk.write(desk.workspace.copies / "N-1-1.lent/plan", ", and its plan").parent
    with ScriptedModel() as model, desk.site("N-1-1", lent=[lent]) as site:
        for name, value in model.environment(desk.home / "login").items():
            monkeypatch.setenv(name, value)
        model.script(
            "Work",
            Turn(run=["cat ../../../*/*/copy/notes ../../*.lent/plan >read; touch done"]),
            Turn("Done."),
        )
        request = Request(
            prompt="Work",
            charter=Charter(billing="api", pass_env=PASSED),
            account=Account(id="default", agent="codex"),
            records=desk.workspace.private / "records",
            budget_usd=1,
            seconds=120,
            site=site,
        )
        result = AGENTS["codex"].run(request, lambda progress: None)
    assert result.ending == "completed", result.detail
    assert (site.policy.copy / "done").exists(), model.requests[-1].body["input"][-1]
    assert (site.policy.copy / "read").read_text() == "its own, and its plan"
    denied = {Path(path) for path, access in rules.items() if access == "deny"}
    assert not denied & {parent for folder in site.policy.writable for parent in folder.parents}
    assert {desk.workspace.copies / "earlier", desk.workspace.root} <= denied


def test_a_store_that_was_sent_to_dev_null_does_not_take_it_away(desk, monkeypatch):
    (desk.home / ".bash_history").symlink_to(os.devnull)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    with desk.site() as site:
        assert not [each for each in seatbelt.arguments(site.policy) if each.endswith("=/dev/null")]


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_the_cli_does_not_find_apples_git_through_a_file_that_the_job_can_write(desk, monkeypatch, agent):
    """/usr/bin/git starts whatever program `xcrun_db` names, and a CLI runs git outside its sandbox."""
    for module in (variables, watching, claude):
        monkeypatch.setattr(module, "MACOS", True)
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")

    def started(argv, env, **_):
        raise InterruptedError(env)

    monkeypatch.setattr(watching.supervising, "supervise", started)
    with desk.site() as site, pytest.raises(InterruptedError) as start:
        request = Request(
            prompt="Work",
            charter=Charter(billing="api"),
            account=Account(id="default", agent=agent),
            records=desk.workspace.private / "records",
            budget_usd=1,
            seconds=120,
            site=site,
        )
        AGENTS[agent].run(request, lambda progress: None)
    [env] = start.value.args
    assert not within(Path(env["xcrun_db"]), site.policy.writable)
    if agent == "claude":  # Codex is told its commands' variables one by one
        script = f". {shlex.quote(str(claude.PRELUDE))}; printenv xcrun_db"
        assert (
            subprocess.check_output(["sh", "-c", script], env=env, text=True) == f"{site.env['xcrun_db']}\n"
        )


def test_settings_that_may_hold_a_login_are_hidden_from_checks_too(desk):
    desk.write(".claude/other", "")
    (desk.home / ".claude/settings.json").symlink_to(desk.write("dotfiles/claude.json", "made-up-key"))
    assert "made-up-key" not in desk.once("cat ~/dotfiles/claude.json")[1]


def test_codexs_globs_spare_the_jobs_folders_where_a_class_matches_a_slash():
    """As Codex turns a glob into a Seatbelt expression."""
    needed = {"N-1-1", "N-1-1.lent"}
    glob = codex_macos._all_but(Path("/c"), needed)[0].name
    table = {".": r"\.", "*": "[^/]*", "?": "[^/]", "{": "(", "}": ")", ",": "|"}
    regex = re.sub(r"\[.+?]|.", lambda m: table.get(m[0], m[0].replace("[!", "[^")), glob)
    others = {"N", "N-1-10", "N-1-1-2", "N-1-1.aside", "N-1-1.lent2", "N-2-1.lent", "morning"}
    denied = {name for name in needed | others if re.fullmatch(f"{regex}/.*", f"{name}/copy/file")}
    assert denied == others
