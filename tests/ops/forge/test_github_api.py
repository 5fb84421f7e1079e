"""The GitHub adapter against GitHub's own description of its API, for what the emulator lacks or gets wrong.

The `github` fixture checks what is sent, in every test. Here the answers are GitHub's examples too.
"""

import inspect

from ops.forge.protocol import Forge, PullEdit
from tests.front import Call
from tests.github_api import example, faults

EDIT = {"editedAt": "2027-03-01T10:00:00Z", "editor": {"login": "stranger"}}
EDITS = {
    "lastEditedAt": "2027-03-02T10:00:00Z",
    "editor": None,
    "userContentEdits": {"pageInfo": {"hasNextPage": False}, "nodes": [EDIT]},
}


def test_every_method_reads_the_answers_that_github_documents(github):
    def documented(call, _):
        if call.path == "/api/graphql":
            return 200, {"data": {"repository": {"issue": EDITS}}}, {}
        answer = example(call.method, call.path)
        for issue in answer if isinstance(answer, list) else [answer]:
            issue.pop("pull_request", None)  # each example of an issue is a pull request
        return 200, answer, {}

    github.front.on(".", documented)
    forge, sha = github.connect(), "a" * 40
    text = {"title": "Title", "body": "Body", "base": "main", "draft": True, "labels": ["robot"]}
    answers = {
        "me": forge.me(),
        "may_write": forge.may_write("octocat"),
        "labelled": forge.labelled("bug"),
        "issue": forge.issue(1),
        "labelling": forge.labelling(1, "label"),
        "edits": forge.edits(1),
        "blockers": forge.blockers(1),
        "comments": forge.comments(1),
        "comment": forge.comment(1, "Text"),
        "find_pull": forge.find_pull("night/N-1"),
        "pull": forge.pull(1),
        "open_pull": forge.open_pull(head="night/N-1", **text),
        "update_pull": forge.update_pull(1, PullEdit(**text)),
        "close_pull": forge.close_pull(1),
        "reviews": forge.reviews(1),
        "failed_runs": forge.failed_runs(sha),
        "ended_pull": forge.ended_pull("night/N-1", sha),
    }
    methods = {name for name, _ in inspect.getmembers(Forge, inspect.isfunction) if name[0] != "_"}
    assert answers.keys() == methods
    assert (answers["me"], answers["may_write"], answers["issue"].title) == ("octocat", True, "Found a bug")
    assert [(edit.by, edit.at.day) for edit in answers["edits"]] == [("stranger", 1), ("", 2)]
    assert answers["labelled"][0].ref == "#1347"  # although the repository has another name by now
    assert answers["blockers"][0].ref == "octocat/Hello-World#1347"
    assert (answers["pull"].head, answers["reviews"][0].verdict) == ("new-topic", "approved")


def test_the_description_catches_a_wrong_call():
    def wrong(method, path, query=None, body=None):
        return faults(Call(method, path, query or {}, body, {}))

    assert wrong("GET", "/repos/o/r/issues/1/dependencies")
    assert wrong("GET", "/repos/o/r/issues", {"limit": "5"})
    assert wrong("GET", "/repos/o/r/pulls", {"state": "merged"})
    assert wrong("PATCH", "/repos/o/r/pulls/1", body={"draft": True})
    assert wrong("POST", "/repos/o/r/pulls", body={"title": "No head"})
    assert wrong("POST", "/api/graphql", body={"query": "query { viewer { logon } }", "variables": {}})
