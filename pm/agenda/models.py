"""Which model a run gets."""

from pm.book.schema import AgentName, Charter, Order

_DEFAULT = {
    "claude": "sonnet",
    "codex": "",
}  # Claude's own default depends on the login, and may be its dearest


def model_for(charter: Charter, order: Order | None, agent: AgentName, failures: int = 0) -> str:
    """The order's model, else the charter's; each failed attempt climbs one rung of the ladder."""
    ordered = order.model if order and (order.agent or charter.agent) == agent else ""
    if agent != charter.agent:  # the charter's models are another CLI's
        return ordered or _DEFAULT[agent]
    ladder = charter.model_ladder
    first = ordered or charter.model or next(iter(ladder), _DEFAULT[agent])
    above = ladder[ladder.index(first) + 1 :] if first in ladder else () if ordered else ladder
    return (first, *above)[min(failures, len(above))]
