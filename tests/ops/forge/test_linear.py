"""Linear as a source of orders, on its emulator. The relay gives the history and relations that it lacks."""

import contextlib
import re

import pytest

from tests.forges import Server, running_emulator
from tests.front import Front

KEY = "lin_test_admin"


@pytest.fixture
def linear(tmp_path):
    with running_emulator(tmp_path, "linear", {}) as port, contextlib.closing(Front(port)) as front:
        server = Server(port, "", {})
        yield front, lambda query: server.call("POST", "/graphql", {"query": query}, None, KEY)["data"]


def test_labelled_issues_of_a_team_are_orders_and_nothing_is_written(world, linear, tmp_path):
    front, ask = linear
    team = ask("{ teams { nodes { id key states { nodes { id type } } } } }")["teams"]["nodes"][0]
    made = ask('mutation { issueLabelCreate(input: {name: "Night"}) { issueLabel { id } } }')
    label = made["issueLabelCreate"]["issueLabel"]["id"]

    def create(title):
        parts = f'teamId: "{team["id"]}", title: "{title}", description: "Budget: $1", labelIds: ["{label}"]'
        return ask(f"mutation {{ issueCreate(input: {{{parts}}}) {{ issue {{ identifier }} }} }}")[
            "issueCreate"
        ]["issue"]["identifier"]

    first, second, guests = create("First"), create("Second"), create("Labelled by a guest")
    ask(f'mutation {{ commentCreate(input: {{issueId: "{first}", body: "Keep it short."}}) {{ success }} }}')
    event = {"createdAt": "2027-03-01T10:00:00Z", "toTitle": None, "updatedDescription": None}
    history = {guests: [event | {"actor": {"email": "guest@example.org"}, "addedLabelIds": [label]}]}

    def relay(call, forward):
        if not (lacking := re.search(r"(history|inverseRelations)\(", call.body["query"])):
            return forward()
        ref, nodes = call.body["variables"]["id"], []
        if lacking[1] == "history":
            nodes = history.get(ref, [])
        elif ref == second:
            fields = re.search(r"type issue (\{.*\}) \} pageInfo", call.body["query"])[1]
            nodes = [{"type": "blocks"} | ask(f'{{ issue(id: "{first}") {fields} }}')]
        page = {"nodes": nodes, "pageInfo": {"hasNextPage": False, "endCursor": None}}
        return 200, {"data": {"issue": {lacking[1]: page}}}, {}

    (tmp_path / "key").write_text(KEY)
    dials = {"team": team["key"].lower(), "token_file": str(tmp_path / "key"), "url": front.url}
    world.charter(app={"issues": "night", "linear": dials})
    night = world.json("tonight")  # without a history, no label counts
    assert not night["jobs"] and "refused" in night["warnings"][-1]

    front.on(".", relay)
    night = world.json("tonight")
    jobs = [(job["id"], job["needs"], job["budget_usd"]) for job in night["jobs"]]
    assert jobs == [(first, [], 1), (second, [first], 1)]
    assert "set by `guest@example.org`" in night["skipped"][0]["detail"]
    assert "Keep it short." in world.night("tonight", "--prompt", first).stdout

    done = next(state["id"] for state in team["states"]["nodes"] if state["type"] == "completed")
    ask(f'mutation {{ issueUpdate(id: "{first}", input: {{stateId: "{done}"}}) {{ success }} }}')
    assert [(job["id"], job["needs"]) for job in world.json("tonight")["jobs"]] == [(second, [])]
    assert "has no issue" in world.night("order", "--issue", "999", exits=1).stderr
    assert world.json("order", "--issue", guests)["title"] == "Labelled by a guest"
    assert not any("mutation" in call.body["query"] for call in front.calls)

    front.fail(".", 400, {"errors": [{"message": "No", "extensions": {"code": "RATELIMITED"}}]})
    assert "rate limit" in world.json("tonight")["warnings"][-1]
