import os

import pytest

from ops.sandbox import temp
from pm.errors import NightError


def test_the_environment_is_an_allowlist(desk, monkeypatch):
    for name in (
        "ANTHROPIC_API_KEY",
        "CLAUDE_CODE_OAUTH_TOKEN",
        "GITHUB_TOKEN",
        "SSH_AUTH_SOCK",
        "VIRTUAL_ENV",
    ):
        monkeypatch.setenv(name, "private")
    monkeypatch.setenv("JAVA_HOME", "/opt/java")
    monkeypatch.setenv("PATH", ".:/usr/bin::bin")
    written = {"PATH": "${PATH}:/opt/bin", "WORD": "pa$$word $GITHUB_TOKEN", "ANTHROPIC_API_KEY": "private"}
    desk.repo_dials(env=written)
    for purpose in ("work", "setup", "resetup"):
        with desk.site(purpose=purpose) as site:
            assert "private" not in site.env.values()
            assert site.env["JAVA_HOME"] == "/opt/java"
            assert site.env["PATH"] == "/usr/bin:/opt/bin"
            assert site.env["WORD"] == "pa$$word $GITHUB_TOKEN"


def test_a_path_that_the_agent_could_fill_is_refused(desk):
    desk.repo_dials(env={"PATH": ".venv/bin:$PATH"})
    with pytest.raises(NightError, match="relative folder"), desk.site():
        pass


def test_the_temp_folder_is_short_fresh_and_gone_afterwards(desk):
    with desk.site() as site:
        folder = site.policy.temp
        desk.run(site, 'cd "$TMPDIR" && mkdir -p a/b && ln -s ~ a/home && chmod 0 a/b a .')
    assert len(str(folder)) <= 35
    assert not folder.exists()
    assert desk.workspace.charter.exists()
    desk.write(folder / "left by a killed run")
    with desk.site() as site:
        assert site.policy.temp == folder
        assert not list(folder.iterdir())


def test_a_temp_root_that_somebody_else_made_is_refused(monkeypatch):
    stranger = 10**7 + os.getpid()
    monkeypatch.setattr(os, "getuid", lambda: stranger)
    try:
        with pytest.raises(NightError, match="yours alone"):
            temp.temp_root()
    finally:
        os.rmdir(f"/tmp/night-{stranger}")  # noqa: PTH106
