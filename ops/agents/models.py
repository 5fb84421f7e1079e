"""Which model a run gets."""

from ops.agents import AGENTS
from pm.book.schema import AgentName, Charter, Order


def model_for(charter: Charter, order: Order | None, agent: AgentName, failures: int = 0) -> str:
    """The order's model, else the charter's; each failed attempt moves on to the next in `model_ladder`."""
    default = AGENTS[agent].CLI.default_model
    ordered = order.model if order and (order.agent or charter.agent) == agent else ""
    if agent != charter.agent:  # the charter's models are another CLI's
        return ordered or default
    ladder = charter.model_ladder
    first = ordered or charter.model or next(iter(ladder), default)
    above = ladder[ladder.index(first) + 1 :] if first in ladder else () if ordered else ladder
    return (first, *above)[min(failures, len(above))]
