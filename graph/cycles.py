"""Cycles in any graph of names, each shown whole."""

import contextlib
from collections.abc import Collection, Mapping
from graphlib import CycleError, TopologicalSorter


def find_cycles(arrows: Mapping[str, Collection[str]]) -> list[list[str]]:
    """The shortest cycle through the first name of each group that waits on itself. Skips unknown names."""
    with contextlib.suppress(CycleError):
        TopologicalSorter(arrows).prepare()
        return []  # as in most files, which spares them the load of networkx
    import networkx

    position = {name: index for index, name in enumerate(arrows)}
    edges = [(name, target) for name, targets in arrows.items() for target in targets if target in position]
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
