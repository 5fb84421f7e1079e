import json

import pytest

from pm.book.reader import read_book
from pm.job import Job
from pm.logbook import Logbook
from pm.workspace import Workspace
from tests.world import make_repo

REQUIRED = ["--definition-of-done", "It works.", "--out-of-scope", "The rest.", "--if-blocked", "Stop."]


@pytest.fixture
def workspace(home):
    workspace = Workspace(home.resolve() / "night")
    workspace.charter.parent.mkdir(parents=True)
    workspace.charter.write_text("- repos: ../app, ../web\n")
    return workspace


def test_an_order_from_flags(night, workspace):
    above, below = b"\xef\xbb\xbf## Tonight\r\n\r\n- [x] N-7 Old\r\n", b"\r\n## Backlog\r\n- [ ] N-3 Later"
    workspace.orders.write_bytes(above + below)
    flags = ["--repo", "WEB", "--check", "test `id -u` != 0 # x", "--frozen", "my docs/**", "--frozen", "a,b"]
    done = night(
        "order", "Fix", "it", *REQUIRED, *flags, "--budget", "$2.5", "--review", "--needs", "N-7", "--json"
    )
    assert json.loads(done.stdout) == {
        "id": "N-8",
        "title": "Fix it",
        "repo": "web",
        "file": "pm/ORDERS.md",
        "line": 4,
    }
    saved = workspace.orders.read_bytes()
    assert saved.startswith(above) and saved.endswith(below) and saved.count(b"\n") == saved.count(b"\r\n")
    order = read_book(workspace).orders[1]
    assert (order.check, order.frozen) == ("test `id -u` != 0 # x", ("my docs/**", "a", "b"))
    assert (order.budget, order.review, order.needs, order.fault) == (2.5, True, ("N-7",), "")


def test_in_a_new_workspace_an_order_needs_only_its_definition_of_done(night, home):
    night("init", "--repo", make_repo(home / "app"))
    assert night("order", "Fix it", "--definition-of-done", "It works.").returncode == 0
    night("order", "Prove it", "--definition-of-done", "It works.", "--check", "true")
    tonight = json.loads(night("tonight", "--json").stdout)
    assert [job["id"] for job in tonight["jobs"]] == ["N-1", "N-2"]
    assert any(warning.startswith("Nothing can verify N-1. ") for warning in tonight["warnings"])


def test_an_id_that_was_worked_is_not_given_out_again(night, workspace):
    Logbook(workspace).save(
        Job(date="2027-01-01", key="N-4.T1", parent="N-4", title="", repo="app", outcome="done")
    )
    assert "N-5" in night("order", "A", *REQUIRED, "--repo", "app", "--today").stdout
    assert [(order.key, order.lane) for order in read_book(workspace).orders] == [("N-5", "day")]


@pytest.mark.parametrize(
    ("args", "says"),
    [
        (["A"], "--if-blocked, --repo"),
        (["A", *REQUIRED, "--repo", "nope"], "app, web"),
        (["A", *REQUIRED, "--repo", "app", "--budget", "-1"], "--budget"),
        (["A <!-- b -->", *REQUIRED, "--repo", "app"], "read back"),
    ],
)
def test_a_refused_order_writes_nothing(night, workspace, args, says):
    done = night("order", *args)
    assert (done.returncode, says in done.stderr, workspace.orders.exists()) == (2, True, False)


def test_on_a_terminal_it_asks_for_what_the_defaults_lack(converse, workspace):
    workspace.orders.write_text("---\nif_blocked: Stop.\n---\n")
    converse(
        ["order"],
        ("What should be done", "Fix it"),
        ("Definition of done", ""),
        ("Definition of done", "It works."),
        ("Out of scope", ""),
        ("Repo", "web"),
        ("Check", "`make` it"),
        ("Check", "make"),
    )
    (order,) = read_book(workspace).orders
    assert order.out_of_scope == "Whatever the order does not ask for."
    assert (order.key, order.title, order.repo, order.check, order.fault) == (
        "N-1",
        "Fix it",
        "web",
        "make",
        "",
    )
