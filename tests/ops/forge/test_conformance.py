"""What `ops/forge/protocol.py` promises, on a real Gitea and on GitHub's emulator."""

import pytest

from ops.forge.protocol import ForgeError, PullEdit, comment_once
from tests.world import commit, git, make_repo


def test_issues_and_who_did_what(hosted):
    forge = hosted.connect()
    first = hosted.open_issue("Crash on ünïcode", "One\r\ntwo", by="stranger", label="at night")
    plain = hosted.open_issue("No label")
    closed = hosted.open_issue("Closed", label="at night")
    hosted.edit(closed, state="closed")
    last = hosted.open_issue("No text")
    hosted.label(last, "at night", by="colleague")

    one, other = forge.labelled("at night")
    assert (one.ref, one.title, one.body, one.author) == ("#1", "Crash on ünïcode", "One\ntwo", "stranger")
    assert (other.number, other.body, other.labels, other.open) == (last, "", ("at night",), True)
    assert forge.labelled("no such label") == []
    assert forge.issue(first) == one and not forge.issue(closed).open
    assert [forge.labelling(n, "at night").by for n in (first, last)] == ["owner", "colleague"]
    assert forge.labelling(plain, "at night") is None
    assert forge.blockers(first) == []
    assert forge.me() == "owner"
    people = ("owner", "colleague", "stranger", "gone[bot]", "")
    assert [name for name in people if forge.may_write(name)] == ["owner", "colleague"]
    with pytest.raises(ForgeError) as raised:
        forge.issue(99)
    assert raised.value.trouble == "missing"


def test_a_post_is_made_once_whoever_imitates_it(hosted):
    forge, number = hosted.connect(), hosted.open_issue("Which?")
    hosted.say(number, "Mine\n\n<!-- night-orders: ask-1 -->", by="stranger")
    posted = comment_once(forge, number, "ask-1", "Red or blue?")
    assert comment_once(forge, number, "ask-1", "Red or blue?").id == posted.id
    assert [(each.author, each.mark) for each in forge.comments(number)] == [
        ("stranger", "ask-1"),
        ("owner", "ask-1"),
    ]


def test_a_pull_request_from_opening_to_merging(hosted, tmp_path):
    checkout = make_repo(tmp_path / "app")
    git(checkout, "switch", "-qc", "night/N-1")
    commit(checkout, {"a.py": "one\ntwo\n"})
    hosted.push(checkout)
    git(checkout, "push", "-q", "origin", "night/N-1", "night/N-1:refs/heads/night/N-3")
    hosted.make_label("robot")
    forge = hosted.connect(checkout)

    assert forge.find_pull("night/N-1") is None
    pull = forge.open_pull(
        head="night/N-1", base="main", title="Add a", body="B", draft=True, labels=["robot"]
    )
    assert (pull.title, pull.draft, pull.labels, pull.state) == ("Add a", True, ("robot",), "open")
    assert (pull.head, pull.head_owner, pull.base, pull.merge_commit) == ("night/N-1", "owner", "main", "")
    assert forge.find_pull("night/N-1") == pull == forge.pull(pull.number)
    assert forge.labelled("robot") == []
    with pytest.raises(ForgeError):
        forge.issue(pull.number)

    assert forge.update_pull(pull.number, PullEdit(title="Add a.py")).draft
    forge.update_pull(pull.number, PullEdit(body="C", draft=False))
    now = forge.pull(pull.number)
    assert (now.title, now.body, now.draft, now.labels) == ("Add a.py", "C", False, ("robot",))

    hosted.request_changes(pull.number, "Nearly.", [("a.py", 2, "Say three.")])
    (review,) = forge.reviews(pull.number)
    assert (review.author, review.verdict, review.body) == ("colleague", "changes", "Nearly.")
    assert review.commit == pull.head_commit
    assert [(each.path, each.body) for each in review.comments] == [("a.py", "Say three.")]
    second = hosted.request_changes(pull.number, "One more thing.")
    assert [each.body for each in forge.reviews(pull.number)] == ["Nearly.", "One more thing."]
    dismissals = f"pulls/{pull.number}/reviews/{second['id']}/dismissals"
    hosted.api("POST" if hosted.kind == "gitea" else "PUT", dismissals, {"message": "It is fine."})
    assert forge.reviews(pull.number) == []

    hosted.report(pull.head_commit, "lint", passed=False)
    hosted.report(pull.head_commit, "lint", passed=True)
    hosted.report(pull.head_commit, "tests", passed=False, said="2 failed")
    assert [(run.name, run.log) for run in forge.failed_runs(pull.head_commit)] == [("tests", "2 failed")]

    other = forge.open_pull(head="night/N-3", base="main", title="Again", body="")
    forge.close_pull(other.number)
    assert forge.pull(other.number).state == "closed" and forge.find_pull("night/N-3") is None
    assert forge.ended_pull("night/N-3", other.head_commit).number == other.number
    assert forge.ended_pull("night/N-3", "0" * 40) is forge.ended_pull(pull.head, pull.head_commit) is None
    hosted.merge(pull.number)
    merged = forge.pull(pull.number)
    assert merged.state == "merged" and len(merged.merge_commit) == 40
