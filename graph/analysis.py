"""Pure questions about a graph of work: what is ready, in which waves, along which path, what is stuck.

Nodes come in file order, which breaks every tie. `needs` is met by done, and `requires_terminal` by done or
dropped. `after` waits only for a node that can still be worked. An edge to an id that is not among the
nodes counts as met. All but `cycles` and `blocked` expect a graph without cycles.
"""

import heapq
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from graphlib import TopologicalSorter
from statistics import median
from typing import Protocol, TypeVar

from graph.cycles import find_cycles

# Nodes by their positions, each with those that it points to. Not networkx, which takes 18 MB to load.
_Arrows = dict[int, list[int]]


class Node(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def state(self) -> str: ...  # open, done or dropped
    @property
    def needs(self) -> Sequence[str]: ...
    @property
    def after(self) -> Sequence[str]: ...
    @property
    def requires_terminal(self) -> Sequence[str]: ...
    @property
    def estimate_minutes(self) -> float | None: ...


N = TypeVar("N", bound=Node)


def prerequisites(node: Node) -> list[str]:
    return [*node.needs, *node.requires_terminal, *node.after]


def fate(hold: str) -> str:
    """What became of a dropped node."""
    return f"put on hold ({hold})" if hold else "dropped"


def blocked(nodes: Sequence[Node], holds: Mapping[str, str] | None = None) -> dict[str, str]:
    """The open nodes that can never start, because of a dropped one, each with why."""
    waiting: dict[str, list[tuple[str, str]]] = {}
    for node in nodes:
        if node.state == "open":
            for verb, targets in (("needs", node.needs), ("waits for", node.requires_terminal)):
                for target in targets:
                    waiting.setdefault(target, []).append((verb, node.id))
    why: dict[str, str] = {}
    queue = deque((node.id, node.id) for node in nodes if node.state == "dropped")
    while queue:
        stuck, dropped = queue.popleft()
        was = f"was {fate((holds or {}).get(dropped, ''))}"
        cause = was if stuck == dropped else f"is blocked because {dropped} {was}"
        for verb, name in waiting.get(stuck, ()):
            if name not in why and (verb == "needs" or stuck != dropped):
                why[name] = f"{verb} {stuck}, which {cause}"
                queue.append((name, dropped))
    return {node.id: why[node.id] for node in nodes if node.id in why}


def ready(nodes: Sequence[Node]) -> list[str]:
    """What can start now: the first wave."""
    workable = _workable(nodes)
    names = {node.id for node in workable}
    return [node.id for node in workable if names.isdisjoint(prerequisites(node))]


def waves(nodes: Sequence[Node]) -> list[list[str]]:
    """The open nodes that are not blocked, each in the earliest wave after all that it waits for."""
    workable, found = _workable(nodes), []
    sorter = TopologicalSorter(_earlier(workable))
    sorter.prepare()
    while wave := sorter.get_ready():
        found.append([workable[index].id for index in sorted(wave)])
        sorter.done(*wave)
    return found


def remaining_path(nodes: Sequence[Node]) -> dict[str, float]:
    """For each node in the waves, the length of the longest path that starts with it."""
    workable = _workable(nodes)
    lengths = _longest(_turned(_earlier(workable)), _weights(workable))
    return {node.id: length for node, length in zip(workable, lengths, strict=True)}


def critical_path(nodes: Sequence[Node]) -> list[str]:
    """The longest chain of work that is left, first node first."""
    workable = _workable(nodes)
    earlier = _earlier(workable)
    later = _turned(earlier)
    lengths = _longest(later, _weights(workable))
    path = []
    choices = [index for index, awaited in earlier.items() if not awaited]
    while choices:
        step = max(choices, key=lambda index: (lengths[index], -index))
        path.append(workable[step].id)
        choices = later[step]
    return path


def slack(nodes: Sequence[Node]) -> dict[str, float]:
    """For each node in the waves, how long it can slip before the whole ends later."""
    workable = _workable(nodes)
    earlier, weights = _earlier(workable), _weights(workable)
    from_here, to_here = _longest(_turned(earlier), weights), _longest(earlier, weights)
    total = max(from_here, default=0.0)
    return {
        node.id: max(0.0, round(total - (ahead + behind - weight), 3))
        for node, ahead, behind, weight in zip(workable, from_here, to_here, weights, strict=True)
    }


def cycles(nodes: Sequence[Node]) -> list[list[str]]:
    """One cycle from each group that waits on itself, from its first node. Each node waits on the next."""
    return find_cycles({node.id: prerequisites(node) for node in nodes})


def in_order(nodes: Sequence[N]) -> list[N]:
    """File order, except that a node is put off until all that it waits on has come."""
    sorter, ordered = TopologicalSorter(_earlier(nodes)), []
    sorter.prepare()
    ready: list[int] = []
    while sorter.is_active():
        for index in sorter.get_ready():
            heapq.heappush(ready, index)
        sorter.done(first := heapq.heappop(ready))
        ordered.append(nodes[first])
    return ordered


def _workable(nodes: Sequence[Node]) -> list[Node]:
    stuck = blocked(nodes)
    return [node for node in nodes if node.state == "open" and node.id not in stuck]


def _earlier(nodes: Sequence[Node]) -> _Arrows:
    """From each node to what it waits on."""
    position = {node.id: index for index, node in enumerate(nodes)}
    return {
        index: [position[name] for name in prerequisites(node) if name in position]
        for index, node in enumerate(nodes)
    }


def _turned(arrows: _Arrows) -> _Arrows:
    turned: _Arrows = {index: [] for index in arrows}
    for index, targets in arrows.items():
        for target in targets:
            turned[target].append(index)
    return turned


def _weights(nodes: Iterable[Node]) -> list[float]:
    """Minutes. A node with no estimate weighs the median of the others; with none at all, each weighs 1."""
    estimates = [node.estimate_minutes for node in nodes]
    usual = median([minutes for minutes in estimates if minutes is not None] or [1.0])
    return [usual if minutes is None else minutes for minutes in estimates]


def _longest(arrows: _Arrows, weights: list[float]) -> list[float]:
    lengths = list(weights)
    for index in TopologicalSorter(arrows).static_order():
        lengths[index] += max((lengths[target] for target in arrows[index]), default=0.0)
    return lengths
