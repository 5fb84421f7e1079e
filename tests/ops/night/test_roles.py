"""Roles and the model ladder, in whole nights on the real CLIs."""

import json

import pytest

from ops.rehearsal.model import Turn, closing
from pm.roles import roles
from tests.world import BRANCH, order

pytestmark = pytest.mark.slow


def requests(world, match):
    return [heard.body for heard in world.model.requests if match in heard.opening]


def tools(body):
    return {tool["name"] for tool in body["tools"]} - {"DeferredToolPlaceholder"}


def delegate(role):
    return "Agent", {"subagent_type": role, "description": "Help", "prompt": f"Errand for the {role}."}


def test_a_job_delegates_to_roles_inside_the_fence(world):
    outside = world.repo / "escaped"
    world.orders(order("N-1", check="test -f made"))
    world.script("N-1", Turn(tools=[delegate(name) for name in ("scout", "researcher", "implementer")]))
    world.script("N-1", Turn(closing()))
    world.model.script("Errand for the scout", Turn(tools=[("Glob", {"pattern": "*"})], repeat=True))
    world.model.script("Errand for the implementer", Turn(run=f"touch made; touch {outside}"), Turn("Made."))

    assert world.run()["jobs"]["N-1"]["outcome"] == "done"

    assert "made" in world.files() and not outside.exists()
    scout, researcher = (requests(world, f"Errand for the {name}") for name in ("scout", "researcher"))
    assert "haiku" in scout[0]["model"] and "You are a scout" in json.dumps(scout[0]["system"])
    assert len(scout) == roles()["scout"].steps
    assert tools(researcher[0]) == {"Read", "Grep", "Glob"}  # the job has no network, so no web tools


def test_an_order_runs_as_its_role_and_a_failed_attempt_climbs_the_ladder(world):
    world.charter(model_ladder=["haiku", "sonnet"], attempts=2)
    world.orders(
        order("N-1", role="**Scout**", changes="none", model="opus"),
        order("N-2", role="implementer", check="grep -x right answer"),
        order("N-3", role="verifier", changes="none", agent="codex"),
        order("N-4", role="wizard"),
    )
    world.script("N-1", Turn(run="touch made"), Turn(closing(did="Found it.")))
    world.does("N-2", "echo wrong > answer")
    world.does("N-2", "echo right > answer")
    world.script("N-3", Turn(closing()))

    [problem] = world.json("tonight", exits=2)["problems"]
    assert "implementer, researcher, reviewer, scout, verifier" in problem["message"]
    jobs = world.run()["jobs"]

    assert [jobs[f"N-{n}"]["outcome"] for n in (1, 2, 3, 4)] == ["unchecked", "done", "unchecked", "skipped"]
    first, second = requests(world, "# Job N-1:")
    assert "opus" in first["model"] and tools(first) == {"Read", "Grep", "Glob"}
    assert "You are a scout" in json.dumps(first["system"]) and "Need from you:" in world.prompts("N-1")[0]
    assert "No such tool" in json.dumps(second["messages"])
    climbed = [body["model"].split("-")[1] for body in requests(world, "# Job N-2:")]
    assert climbed == ["haiku", "haiku", "sonnet", "sonnet"]
    assert world.git("show", f"{BRANCH}:answer") == "right"
    assert "You are a verifier" in json.dumps(requests(world, "# Job N-3:")[0])
