import os
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from ops.sandbox import command, hiding
from ops.sandbox.command import run_fenced, sandbox_fault
from ops.sandbox.wrap import LINUX
from pm.book.schema import Account, Repo

CURL = "curl -sS --max-time 20 --noproxy ''"


def test_a_command_writes_its_copy_cache_and_temp_and_nothing_else(desk):
    other = desk.copy("other")
    with desk.site() as site:
        assert desk.run(site, 'touch a ../cache/a "$TMPDIR/a" && exit 7')[0] == 7
        assert all((folder / "a").exists() for folder in site.policy.writable)
        for folder in (desk.copy() / ".git", desk.home, desk.workspace.root, desk.repo.path, other):
            assert desk.run(site, f"touch '{folder}/b'")[0] != 0
            assert not (folder / "b").exists()
        assert desk.run(site, "mv .git gone")[0] != 0


def test_secrets_are_unreadable_wherever_they_are_kept(desk, monkeypatch):
    desk.write("dotfiles/aws/credentials")
    (desk.home / ".aws").symlink_to("dotfiles/aws")
    (desk.home / ".kube").symlink_to("nowhere")
    for name, folder in {"CODEX_HOME": "moved", "XDG_CONFIG_HOME": "xdg"}.items():
        monkeypatch.setenv(name, str(desk.home / folder))
    desk.dials(
        deny_read=("~/taxes", "~/keys/*.pem", "~/odd [1]", "~/not there"),
        accounts=(Account(id="a", config_dir="~/work-login/", token_file=desk.write("token")),),
        repos=(Repo(name="other", path=desk.home / "other"),),
    )
    names = (
        ".ssh/id .npmrc .claude.json moved/auth.json xdg/gh/hosts.yml taxes/a keys/a.pem work-login/a other/a"
    )
    for name in (*names.split(), "odd [1]/a", desk.copy("other") / "a"):
        desk.write(name)
    desk.write("keys/notes.txt", "no secret")
    with desk.site("other") as other, desk.site() as site:
        desk.write(other.policy.temp / "a")
        _, found = desk.run(site, f"grep -Rsh secret ~ {other.policy.temp} --exclude-dir=.git")
    assert found == "no secret\n"


def test_a_linked_worktree_hides_its_main_checkout_and_its_siblings(desk):
    main = desk.write("main/.env").parent
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
    for words in ("init", "commit --allow-empty -m x", "worktree add ../linked", "worktree add ../sibling"):
        subprocess.run(["git", *identity, *words.split()], cwd=main, check=True, capture_output=True)
    desk.write("sibling/.env")
    desk.repo_dials(path=desk.home / "linked")
    assert desk.once("grep -rs secret ~/main ~/sibling")[1] == ""


def test_toolchains_run_from_the_home_folder_and_from_under_a_hidden_one(desk, monkeypatch):
    tools = [
        desk.write(".tool/bin/one", "#!/bin/sh\necho one"),
        desk.write("night/.venv/bin/two", '#!/bin/sh\ncat "${0%/*}/../pyvenv.cfg"'),
        desk.write(desk.repo.path / "bin/three", "#!/bin/sh\necho three"),
    ]
    desk.write("night/.venv/pyvenv.cfg", "two\n")
    folders = [*(tool.parent for tool in tools), desk.repo.path, os.environ["PATH"]]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, folders)))
    assert desk.once("one; two; three; grep -rs secret ~")[1] == "one\ntwo\nthree\n"


def test_a_hidden_home_still_lends_the_copy_and_what_the_job_was_given(desk):
    desk.dials(deny_read=("~",))
    desk.write("diary")
    plan = desk.write("night/plan.md", "no secret")
    assert desk.once("touch a && grep -rsh secret ~", lent=[plan])[1] == "no secret\n"


def test_dir_is_entered_inside_the_fence(desk):
    desk.write(desk.copy() / "sub folder/a", "inside")
    (desk.copy() / "link").symlink_to(desk.repo.path)
    with desk.site() as site:
        assert desk.run(site, "cat a", dir="sub folder") == (0, "inside")
        assert "secret" not in desk.run(site, "cat .env", dir="link")[1]
        assert desk.run(site, "true", dir="missing")[0] != 0


@pytest.mark.linux("setsid, and the PID namespace that ends what it starts")
def test_nothing_outlives_a_command_that_is_stopped(desk):
    marker = f"1000.{os.getpid()}"
    sleepers = []

    def watch():
        sleepers[:] = [p for p in psutil.Process().children(recursive=True) if _words(p) == ["sleep", marker]]
        return "enough" if len(sleepers) == 2 else None

    with desk.site() as site:
        script = f"setsid nohup sleep {marker} & sleep {marker}; true"
        ended = run_fenced(site, script, seconds=60, output=desk.home / "out", watch=watch)
    assert ended.stopped == "enough"
    assert not [p for p in psutil.wait_procs(sleepers, timeout=20)[1] if _words(p)]


def _words(process):
    try:
        return process.cmdline()
    except psutil.Error:
        return []


def test_only_listed_hosts_are_reached(desk, web):
    by_name, by_number = (f"http://{host}:{web.server_port}/a?b" for host in ("localhost", "127.0.0.1"))
    if LINUX:  # macOS has one loopback for all
        assert desk.once(f"{CURL} {by_name}")[0] != 0
    with desk.site(hosts=["localhost"]) as site:
        assert "does not list 127.0.0.1" in desk.run(site, f"{CURL} {by_number}")[1]
        assert desk.run(site, f"{CURL} --proxytunnel {by_number}")[0] != 0
        if LINUX:
            assert desk.run(site, f"{CURL} --noproxy '*' {by_name}")[0] != 0
        assert "400" in desk.run(site, r"printf 'junk\r\n\r\n' | socat -t 20 - TCP:${HTTP_PROXY#*//}")[1]
        assert not web.asked
        assert desk.run(site, f"{CURL} {by_name}") == (0, "hello from outside")
        assert desk.run(site, f"{CURL} --proxytunnel {by_name}") == (0, "hello from outside")
    assert [line for line, _ in web.asked] == ["GET /a?b HTTP/1.1"] * 2


def test_a_listed_host_is_reached_through_the_persons_own_proxy(desk, web, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", f"http://me:pw@127.0.0.1:{web.server_port}")
    desk.dials(network=("*.example.invalid",))
    assert "me:pw" not in desk.once(f"env; {CURL} https://a.example.invalid/")[1]
    [(line, headers)] = web.asked
    assert line == "CONNECT a.example.invalid:443 HTTP/1.1"
    assert headers["Proxy-Authorization"] == "Basic bWU6cHc="


@pytest.mark.parametrize(
    ("purpose", "hosts", "network", "credentials"),
    [("setup", [], True, True), ("resetup", [], False, False), ("resetup", ["a.invalid"], True, False)],
)
def test_setup_has_credentials_only_on_the_persons_commit(
    desk, web, monkeypatch, purpose, hosts, network, credentials
):
    desk.dials(network=("localhost",))
    desk.write(".npmrc", "file-token")
    desk.write(".ssh/id", "ssh-key")
    monkeypatch.setenv("NPM_TOKEN", "variable-token")
    monkeypatch.setenv("UV_DEFAULT_INDEX", "https://me:url-token@mirror.invalid/simple")
    script = f"env; cat ~/.npmrc ~/.ssh/id; {CURL} http://localhost:{web.server_port}"
    _, seen = desk.once(script, purpose=purpose, hosts=hosts)
    if LINUX or network:  # macOS has one loopback for all
        assert ("hello from outside" in seen) == network
    assert [f"{kind}-token" in seen for kind in ("file", "variable", "url")] == [credentials] * 3
    assert "mirror.invalid/simple" in seen
    assert "ssh-key" not in seen


def test_the_machines_sockets_are_out_of_reach_and_a_commands_own_are_not(desk, unix_listener):
    connect = "socat -u /dev/null UNIX-CONNECT:{}".format
    unix_listener(desk.home / "s")
    with desk.site() as site, tempfile.TemporaryDirectory(dir="/tmp") as late:
        unix_listener(Path(late, "s"))
        for path in (Path(late, "s"), desk.home / "s"):
            assert subprocess.run(connect(path), shell=True).returncode == 0
            assert desk.run(site, connect(path))[0] != 0
        assert desk.run(site, f"{sys.executable} -c 'import multiprocessing as m; m.Manager()'") == (0, "")


@pytest.mark.linux("sockets are hidden by path")
def test_a_socket_outside_the_usual_folders_is_found_by_itself(desk, unix_listener, monkeypatch):
    monkeypatch.setattr(hiding, "_SOCKET_FOLDERS", ("/run",))  # the test's home is itself under /tmp
    unix_listener(desk.home / "s")
    assert desk.once("socat -u /dev/null UNIX-CONNECT:$HOME/s")[0] != 0


@pytest.mark.linux("bubblewrap and AppArmor")
def test_a_missing_or_refused_sandbox_is_named_with_its_fix(desk, monkeypatch):
    assert sandbox_fault() is None
    monkeypatch.setenv("PATH", str(desk.home / "bin"))
    assert "apt install bubblewrap socat" in sandbox_fault()
    for name in ("bwrap", "socat"):
        desk.write(f"bin/{name}", "#!/bin/sh\necho 'setting up uid map: Permission denied' >&2; exit 1")
    monkeypatch.setattr(command, "_APPARMOR", desk.write("restricted", "0\n"))
    assert "uid map" in sandbox_fault()
    assert "max_user_namespaces" in sandbox_fault()
    desk.write("restricted", "1\n")
    assert "apparmor_parser" in sandbox_fault()
