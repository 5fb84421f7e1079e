"""Pricing a run that was killed before its CLI reported a cost, on a model that the price list lacks."""

from health.prices import Tokens, dearest_in_family, price
from ops.agents.protocol import Result
from pm.logbook import Logbook


def learn(logbook: Logbook, result: Result) -> None:
    """Add a reported cost to its model's totals. The cost of a run on several models cannot be split."""
    if result.cost_usd and not result.estimated and len(result.tokens) == 1:
        [(model, tokens)] = result.tokens.items()
        usd, weight = _totals(logbook, model)
        logbook.remember(f"rate:{model}", (usd + result.cost_usd, weight + tokens.weight))


def estimate(logbook: Logbook, result: Result) -> float | None:
    """None if the run left no tokens on record, or nothing is known of one of its models."""
    each = [_usd(logbook, model, tokens) for model, tokens in result.tokens.items()]
    return None if not each or None in each else round(sum(filter(None, each)), 9)


def _usd(logbook: Logbook, model: str, tokens: Tokens) -> float | None:
    usd, weight = _totals(logbook, model)
    learned = tokens.weight * usd / weight if weight else None
    return price(model, tokens, prompt=0) or learned or dearest_in_family(model, tokens)


def _totals(logbook: Logbook, model: str) -> tuple[float, float]:
    return logbook.recall(f"rate:{model}", tuple[float, float]) or (0, 0)
