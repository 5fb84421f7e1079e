"""Cycles in any graph of names, each shown whole."""

from collections.abc import Iterable, Mapping


def find_cycles(arrows: Mapping[str, Iterable[str]]) -> list[list[str]]:
    """The shortest cycle through the first name of each group that waits on itself. Skips unknown names."""
    position = {name: index for index, name in enumerate(arrows)}
    edges = [(name, target) for name, targets in arrows.items() for target in targets if target in position]
    if all(position[target] < position[name] for name, target in edges):
        return []  # as in most files, and much quicker to see
    import networkx

    graph: networkx.DiGraph[str] = networkx.DiGraph(edges)
    found = []
    for group in networkx.strongly_connected_components(graph):
        first, *others = sorted(group, key=position.__getitem__)
        if others or graph.has_edge(first, first):
            inside: networkx.DiGraph[str] = networkx.DiGraph(
                [(name, target) for name in (first, *others) for target in graph[name] if target in group]
            )
            distance = networkx.single_source_shortest_path_length(inside, first)
            last = min(inside.predecessors(first), key=distance.__getitem__)
            found.append(networkx.shortest_path(inside, first, last))
    return sorted(found, key=lambda cycle: position[cycle[0]])
