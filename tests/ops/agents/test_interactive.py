"""Claude Code by day: who pays, and what goes with a conversation to another account."""

import os

import pytest

from ops.agents.claude import interactive
from pm.book.schema import Account, Charter
from pm.errors import NightError

ID = "4495e7c3-1156-425b-bce6-cb9deb4c2d19"
HELP = """
  --add-dir <directories...>            More directories
  --allowedTools, --allowed-tools <tools...>
  -c, --continue                        Continue
  --dangerously-skip-permissions        Bypass
  --verbose                             Override
  -w, --worktree [name]                 Create
"""


@pytest.mark.parametrize(
    ("given", "mode", "again"),
    [
        ("--verbose opening", "", "--verbose"),
        ("opening --add-dir a b -c", "", "--add-dir a b"),
        ("--allowed-tools=Bash opening -w tree --model=opus", "", "--allowed-tools=Bash"),
        ("--unlisted value -- --opening", "", "--unlisted value"),
        ("--permission-mode plan", "", "--permission-mode plan"),
        ("--permission-mode acceptEdits", "plan", "--permission-mode plan"),
        (
            "--dangerously-skip-permissions",
            "plan",
            "--allow-dangerously-skip-permissions --permission-mode plan",
        ),
        ("--allow-account-switch --fork-session", "", ""),
    ],
)
def test_a_resume_keeps_the_flags_and_the_present_mode_but_not_the_opening_prompt(given, mode, again):
    assert interactive.resuming(given.split(), HELP, ID, mode, "") == [*again.split(), "--resume", ID]


def test_only_an_id_that_is_resumed_names_a_conversation(tmp_path):
    named = [f"-r {ID}", f"--resume={ID} -p hi", "-c", "--resume ../x", f"-- -r {ID}"]
    assert [interactive.resumed_conversation(args.split(), tmp_path, []) for args in named] == [
        ID,
        ID,
        "",
        "",
        "",
    ]


def test_a_token_reaches_the_cli_unread_and_an_empty_file_lets_no_other_login_pay(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "made-up-other")
    account = Account(id="a", token_file=tmp_path / "token", pool=True)
    account.token_file.write_text("made-up-own\n")
    with interactive.logged_in(Charter(accounts=(account,)), account) as login:
        assert "made-up" not in str(login.env) and login.dropped == ["CLAUDE_CODE_OAUTH_TOKEN"]
        assert os.read(login.descriptors[0], 99) == b"made-up-own\n"

    account.token_file.write_text("\ufeff\r\n")
    with pytest.raises(NightError, match="holds no token"), interactive.logged_in(Charter(), account):
        pass


def test_a_shell_that_is_set_up_for_a_client_does_not_pay_for_the_pool(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    own, clients = Account(id="own", pool=True), Account(id="acme", config_dir=str(tmp_path), client="acme")
    charter = Charter(accounts=(own, clients))
    with pytest.raises(NightError, match="login of acme"), interactive.logged_in(charter, own):
        pass


def test_only_the_conversation_is_carried_and_one_that_went_another_way_is_kept(tmp_path):
    a, b = (Account(id=name, config_dir=str(tmp_path / name)) for name in "ab")
    carried = {f"projects/p/{ID}.jsonl", f"projects/p/{ID}/subagents/s.jsonl", f"file-history/{ID}/f"}
    for name in (*carried, ".credentials.json", ".claude.json", "projects/p/other.jsonl"):
        (tmp_path / "a" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "a" / name).write_text("one\n")
    (tmp_path / f"a/projects/p/{ID}/link").symlink_to(tmp_path / "a/.credentials.json")

    interactive.carry(ID, a, b)
    assert {str(f.relative_to(tmp_path / "b")) for f in (tmp_path / "b").rglob("*") if f.is_file()} == carried

    for account, text in ((a, "one\ntwo\n"), (a, "one\ntwo\nthree\n"), (b, "one\nelse\n")):
        interactive.transcript(account, ID).write_text(text)
        interactive.carry(ID, account, a if account is b else b)
    kept = {side: sorted(f.read_text() for f in tmp_path.glob(f"{side}/projects/p/{ID}.*")) for side in "ab"}
    assert kept == {"a": ["one\nelse\n", "one\ntwo\nthree\n"], "b": ["one\nelse\n"]}
