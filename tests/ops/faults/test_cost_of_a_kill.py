"""A run on the default model, which the price list lacks, dies with its machine before it reports a cost."""

import pytest

from health.prices import Tokens, dearest_in_family, price
from health.transcripts.usage import read_usage
from ops.rehearsal.model import Turn
from pm.records import Charge
from tests.ops.faults.harness import kill
from tests.world import order, wait_for

SPENT = 0.5  # 50,000 output tokens at the $10 a million that the pinned CLI charges


@pytest.mark.slow
@pytest.mark.parametrize(("earlier_runs", "estimate"), [(True, SPENT), (False, 0.75)])
def test_it_is_estimated_from_earlier_runs_or_else_at_the_familys_dearest_rate(world, earlier_runs, estimate):
    world.orders(order("N-1"))
    world.script("N-1", Turn(run="true", usd=SPENT), Turn(delay=600))
    run = world.start("run")

    def responses():
        files = (world.home.parent / "logins/claude").glob("projects/*/*.jsonl")
        return [each for file in files for each in read_usage(file).requests if each.tokens.output > 1000]

    wait_for(lambda: any(h for h in world.model.requests if not h.prompt) and responses())
    [model] = {response.model for response in responses()}
    assert price(model, Tokens()) is None, "this test needs a model that is not listed"
    kill(run, "machine")
    if not earlier_runs:  # the canary was one
        world.logbook.remember(f"rate:{model}", None)

    world.does("N-1", "touch done")
    assert world.run()["status"] == "ok"

    killed, _ = (charge for charge in world.logbook.select(Charge) if charge.kind == "attempt")
    assert (killed.basis, killed.model) == ("estimated", model)
    assert killed.cost_usd == pytest.approx(estimate, rel=0.01)
    assert "estimated from tokens" in world.night("status").stdout


@pytest.mark.parametrize(
    ("model", "usd"),
    [
        ("claude-sonnet-99", 15),
        ("us.anthropic.claude-haiku-99-v1:0", 5),
        ("claude-new-1", 75),
        ("house", None),
    ],
)
def test_a_family_is_the_listed_models_with_the_likest_names(model, usd):
    assert dearest_in_family(model, Tokens(output=10**6)) == usd
