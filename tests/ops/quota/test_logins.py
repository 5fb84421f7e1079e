"""A client's login and the pool's stay apart, whatever the shell that starts a night has set."""

import pytest

from ops.agents.claude import logins as claude
from ops.agents.codex import logins as codex
from pm.book.schema import Account, Charter
from pm.errors import NightError

CLIS = pytest.mark.parametrize(
    ("agent", "folder", "key"),
    [("claude", "CLAUDE_CONFIG_DIR", "ANTHROPIC_API_KEY"), ("codex", "CODEX_HOME", "CODEX_API_KEY")],
)


def environments(agent, home, billing):
    own = Account(id="own", agent=agent, pool=True)
    acme = Account(id="acme", agent=agent, client="acme", config_dir="~/acme")
    charter = Charter(accounts=(own, acme), billing=billing)
    for account in (acme, own):
        yield (
            claude.environment(charter, account)
            if agent == "claude"
            else codex.environment(charter, account, home)
        )


@CLIS
def test_a_shell_set_up_for_a_client_does_not_make_it_pay_for_the_pool(agent, folder, key, home, monkeypatch):
    monkeypatch.setenv(folder, f"{home}/acme/")
    each = environments(agent, home, "plan")
    assert next(each)
    with pytest.raises(NightError, match="own would use the login of acme"):
        next(each)


@CLIS
def test_the_persons_key_does_not_pay_for_a_client(agent, folder, key, home, monkeypatch):
    monkeypatch.setenv(key, "made-up")
    assert [env.get(key) for env in environments(agent, home, "api")] == [None, "made-up"]
