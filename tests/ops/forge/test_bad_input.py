"""Paging, failures and odd set-ups, at the adapters."""

import contextlib
import json
import os

import pytest

from ops.forge import gitea as gitea_adapter
from ops.forge import github as github_adapter
from ops.forge.connect import connect
from ops.forge.place import place_of
from ops.forge.protocol import ForgeError
from ops.git.command import GitError, git_bytes
from pm.book.schema import ForgeDials, Repo
from pm.workspace import Workspace
from tests.front import Front
from tests.servers import FOLDER
from tests.world import git


def trouble_of(call, *args):
    with pytest.raises(ForgeError) as raised:
        call(*args)
    assert raised.value.fix
    return raised.value.trouble


def test_a_listing_is_whole_or_raises(hosted, monkeypatch):
    for adapter in (gitea_adapter, github_adapter):
        monkeypatch.setattr(adapter, "PAGE", 2)
    for number in range(5):
        hosted.open_issue(f"Issue {number}", label="night")
        hosted.say(1, f"Comment {number}")
    hosted.unlabel(1)
    hosted.label(1, "night", by="colleague")
    forge = hosted.connect()
    assert [issue.number for issue in forge.labelled("night")] == [1, 2, 3, 4, 5]
    assert len(forge.comments(1)) == 5 and forge.labelling(1, "night").by == "colleague"

    for answer, trouble in [
        ((502, b"<html>Bad gateway", {}), "down"),
        ((200, b"<html>Sign in to the hotel's network", {}), "down"),
        ((200, b"[]", {"content-length": 900}), "down"),
        (None, "down"),
        ((429, {}, {"retry-after": "60"}), "limit"),
        ((403, {"message": "You have exceeded a secondary rate limit"}, {}), "limit"),
        ((403, {"message": "Resource not accessible"}, {}), "refused"),
        ((401, {}, {}), "login"),
    ]:
        undo = hosted.front.on(
            "/issues$", lambda call, forward, bad=answer: bad if call.query.get("page") == "2" else forward()
        )
        assert trouble_of(forge.labelled, "night") == trouble
        undo()


def test_a_read_is_tried_twice_and_a_write_once(github):
    forge, number, answers = github.connect(), github.open_issue("One"), [(502, {}, {})]
    github.front.on("GET", lambda _, forward: answers.pop() if answers else forward())
    assert forge.issue(number).title == "One"
    github.front.on("POST", lambda _, forward: forward() and None)
    assert trouble_of(forge.comment, number, "Once") == "down" and github.said(number) == ["Once"]

    # As Gitea answers for a repository that was renamed, which turns a POST into a GET.
    github.front.fail("POST", 301, headers={"location": f"/api/v3/repos/{github.repository}/issues/1"})
    with pytest.raises(ForgeError, match=r"has moved.*git remote set-url"):
        forge.comment(number, "Twice")


def test_a_token_in_a_remotes_address_is_in_no_complaint_of_git(tmp_path):
    with contextlib.closing(Front(0)) as front, pytest.raises(GitError, match=r"127\.0\.0\.1") as raised:
        front.fail(".", 401, headers={"www-authenticate": 'Basic realm="forge"'})
        git_bytes("ls-remote", front.url.replace("//", "//made-up-token@"), cwd=tmp_path)
    assert "made-up-token" not in str(raised.value)


def test_a_page_that_was_full_is_not_trusted_to_be_the_last(github, monkeypatch, tmp_path):
    monkeypatch.setattr("ops.forge.http.PAGE", 2)
    monkeypatch.setattr(github_adapter, "PAGE", 2)
    forge, number = github.connect(workspace=Workspace(tmp_path)), github.open_issue("One")
    for count in (1, 2, 3):
        github.say(number, "More")
        assert len(forge.comments(number)) == len(forge.comments(number)) == count
    assert 304 in {call.status for call in github.front.calls}


def test_gitea_revokes_a_token_and_tells_blockers_and_edits(gitea):
    number, blocker = gitea.open_issue("One", "Text", by="stranger"), gitea.open_issue("First")
    gitea.api(
        "POST", f"issues/{number}/dependencies", {"owner": "owner", "repo": gitea.name, "index": blocker}
    )
    forge = gitea.connect()
    assert [(each.ref, each.open) for each in forge.blockers(number)] == [("#2", True)]
    assert forge.edits(number) == []
    gitea.edit(number, body="Other", by="stranger")
    assert [edit.by for edit in forge.edits(number)] == [""]
    gitea.api("PATCH", "", {"private": True})
    assert forge.edits(number) is None
    (gitea.folder / "token").write_text("0" * 40)
    assert trouble_of(gitea.connect().labelled, "night") == "login"


def test_what_gitea_migrated_is_not_the_word_of_whoever_migrated_it(gitea):
    def migrated(_, forward):
        answer = json.loads(forward()[1])
        for each in answer if isinstance(answer, list) else [answer]:
            assert each["original_author"] == ""
            each["original_author"] = "somebody on GitHub"
        return 200, answer, {}

    gitea.say(number := gitea.open_issue("One"), "Do this too.")
    gitea.front.on(".", migrated)
    forge = gitea.connect()
    assert (forge.issue(number).author, forge.comments(number)[0].author) == ("", "")


def test_the_token_follows_no_redirect_and_is_in_no_text(github):
    forge = github.connect()
    run = {"id": 7, "name": "ci", "conclusion": "failure", "html_url": "", "output": {}}
    runs = {"check_runs": [run | {"app": {"slug": "github-actions"}}]}
    with contextlib.closing(Front(github.server.port)) as storage:
        lines = ["early " * 9000, f"\x1b[31m{github.token} failed", "##[error]Exit 1", *["Tidying up"] * 900]
        log = "".join(f"2027-03-10T23:00:00.1234567Z {line}\r\n" for line in lines)
        storage.on(".", lambda *_: (200, log.encode(), {}))
        github.front.on("check-runs", lambda *_: (200, runs, {}))
        github.front.on("/logs", lambda *_: (302, b"", {"location": f"{storage.url}/log"}))
        (failed,) = forge.failed_runs("a" * 40)
    assert failed.log.endswith("early \n[token] failed\n##[error]Exit 1") and len(failed.log) < 17_000
    assert "authorization" not in storage.calls[0].headers
    assert forge.issue(github.open_issue("Oops", f"My token: {github.token}")).body == "My token: [token]"


def test_the_token_as_people_save_it_or_from_gh(github, home, monkeypatch):
    file = github.folder / "token"
    file.write_bytes(f"\ufeff {github.token}\r\n\r\n".encode())
    assert github.connect().me() == "owner"
    for content in (b"", f"TOKEN = {github.token}".encode(), github.token.encode("utf-16")):
        file.write_bytes(content)
        with pytest.raises(ForgeError, match="does not hold just a token") as raised:
            github.connect()
        assert github.token not in str(raised.value)

    monkeypatch.setenv("PATH", f"{FOLDER / 'bin'}:{os.environ['PATH']}")
    repo = Repo(
        name="app", path=github.folder / "checkout", base="main", forge=ForgeDials(url=github.front.url)
    )
    with pytest.raises(ForgeError, match=r"gh auth login --hostname 127\.0\.0\.1"):
        connect(repo)
    (config := home / ".config/gh").mkdir(parents=True, exist_ok=True)
    (config / "config.yml").write_text('version: "1"\n')  # or `gh` would ask the host, to migrate it
    host = github.front.url.removeprefix("http://")
    (config / "hosts.yml").write_text(f'"{host}":\n  user: owner\n  oauth_token: {github.token}\n')
    assert connect(repo).me() == "owner"


def test_the_place_is_worked_out_from_the_remotes(tmp_path):
    git(tmp_path, "init", "-q")

    def place(**dials):
        found = place_of(Repo(name="app", path=tmp_path, base="main", forge=ForgeDials(**dials)))
        return f"{found.url} {found.repository} {found.remote} {found.head_owner}"

    assert trouble_of(place) == "missing"
    for url, site in {
        "https://me:secret@GitHub.com/me/app.js.git/": "https://github.com",
        "ssh://git@git.example.org:2222/me/app.js": "https://git.example.org",
        "http://git.example.org:3000/gitea/me/app.js.git": "http://git.example.org:3000/gitea",
        "git@github.com:me/app.js.git": "https://github.com",
    }.items():
        git(tmp_path, "config", "remote.origin.url", url)
        assert place() == f"{site} me/app.js origin me"
    git(tmp_path, "remote", "add", "upstream", "https://github.com/org/app")
    git(tmp_path, "remote", "add", "mirror", "git@git.example.org:us/app.git")
    assert place() == "https://github.com org/app upstream me"
    assert place(url="me:secret@git.example.org/api/v1/") == "https://git.example.org us/app mirror us"
    git(tmp_path, "config", "remote.origin.gh-resolved", "base")
    assert place() == "https://github.com me/app.js origin me"
