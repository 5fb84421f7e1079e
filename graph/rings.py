"""Cycles in any graph of names, each shown whole."""

from collections.abc import Iterable, Mapping


def rings(arrows: Mapping[str, Iterable[str]]) -> list[list[str]]:
    """For each tangle, the shortest way round from its first name. Arrows to unknown names are left out."""
    position = {name: index for index, name in enumerate(arrows)}
    edges = [(name, target) for name, targets in arrows.items() for target in targets if target in position]
    if all(position[target] < position[name] for name, target in edges):
        return []  # as in most files, and much quicker to see
    import networkx

    graph: networkx.DiGraph[str] = networkx.DiGraph(edges)
    found = []
    for tangle in networkx.strongly_connected_components(graph):
        first, *others = sorted(tangle, key=position.__getitem__)
        if others or graph.has_edge(first, first):
            inside: networkx.DiGraph[str] = networkx.DiGraph(
                [(name, target) for name in (first, *others) for target in graph[name] if target in tangle]
            )
            distance = networkx.single_source_shortest_path_length(inside, first)
            last = min(inside.predecessors(first), key=distance.__getitem__)
            found.append(networkx.shortest_path(inside, first, last))
    return sorted(found, key=lambda ring: position[ring[0]])
