"""The analysis against a model that knows only the definitions, and tries every path."""

from itertools import pairwise
from statistics import median
from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st

from graph import analysis
from graph.plan import jobs, parse

KINDS = ("needs", "after", "requires_terminal")
MARKS = {"open": " ", "done": "x", "dropped": "-"}
seeded = settings(max_examples=120, derandomize=True, database=None, deadline=None)


@st.composite
def graphs(draw, acyclic=True):
    chance = draw(st.randoms(use_true_random=True))
    names = [f"T{index}" for index in range(1, chance.randint(1, 9))]
    nodes = []
    for index, name in enumerate(names):
        state = chance.choice(["open"] * 5 + ["done", "dropped"])
        node = SimpleNamespace(
            id=name, state=state, estimate_minutes=chance.choice([None, None, 0, 5, 10, 45])
        )
        vars(node).update({kind: [] for kind in KINDS})
        for other in names[:index] if acyclic else names:
            if chance.random() < (0.4 if acyclic else 0.15):
                getattr(node, chance.choice(KINDS)).append(other)
        nodes.append(node)
    chance.shuffle(nodes)
    return nodes


def waits(node):
    return node.needs + node.after + node.requires_terminal


def can_finish(nodes):
    """Do whatever is allowed, until nothing is. `after` is left out, since it never blocks for good."""
    state = {node.id: node.state for node in nodes}
    for _ in nodes:
        for node in nodes:
            met = all(state[name] == "done" for name in node.needs)
            if state[node.id] == "open" and met and all(state[n] != "open" for n in node.requires_terminal):
                state[node.id] = "done"
    return [node for node in nodes if node.state == "open" and state[node.id] == "done"]


def every_path(nodes):
    paths = [[node.id] for node in nodes]
    for path in paths:
        paths += [[*path, node.id] for node in nodes if path[-1] in waits(node) and node.id not in path]
    return paths


@seeded
@given(graphs())
def test_waves_ready_and_blocked(nodes):
    left, waves = can_finish(nodes), []
    stuck = [node.id for node in nodes if node.state == "open" and node not in left]
    while left:
        waves.append([node.id for node in left if not any(other.id in waits(node) for other in left)])
        left = [node for node in left if node.id not in waves[-1]]
    assert analysis.waves(nodes) == waves
    assert analysis.ready(nodes) == (waves[0] if waves else [])
    assert list(analysis.blocked(nodes)) == stuck


@seeded
@given(graphs())
def test_paths_and_slack(nodes):
    left = can_finish(nodes)
    usual = median([node.estimate_minutes for node in left if node.estimate_minutes is not None] or [1])
    weight = {node.id: usual if node.estimate_minutes is None else node.estimate_minutes for node in left}
    lengths = {tuple(path): sum(map(weight.get, path)) for path in every_path(left)}
    longest = max(lengths.values(), default=0)
    assert {(): 0, **lengths}[tuple(analysis.critical_path(nodes))] == longest
    assert analysis.remaining_path(nodes) == {
        name: max(length for path, length in lengths.items() if path[0] == name) for name in weight
    }
    assert analysis.slack(nodes) == {
        name: longest - max(length for path, length in lengths.items() if name in path) for name in weight
    }


@seeded
@given(graphs(acyclic=False))
def test_cycles(nodes):
    by_id = {node.id: node for node in nodes}
    paths = every_path(nodes)
    found = analysis.cycles(nodes)
    for cycle in found:
        assert all(later in waits(by_id[name]) for name, later in pairwise([*cycle, cycle[0]]))
    reaches = {(path[0], path[-1]) for path in paths}
    for name in {path[0] for path in paths if path[-1] in waits(by_id[path[0]])}:
        assert sum({(name, cycle[0]), (cycle[0], name)} <= reaches for cycle in found) == 1


@seeded
@given(graphs(), st.sets(st.integers(0, 8)))
def test_file_order_adds_no_cycle_and_blocks_nothing(nodes, parallel):
    plan = parse(
        "\n".join(
            f"- [{MARKS[node.state]}] {node.id}: {'[P]' * (index in parallel)} Do it"
            f" (depends on: {', '.join(node.needs + node.after) or 'none'})"
            for index, node in enumerate(nodes)
        )
    )
    night = jobs(plan)
    assert analysis.cycles(night) == []
    assert list(analysis.blocked(night)) == list(analysis.blocked(plan.items))
    assert all(set(job.needs) >= set(node.needs + node.after) for job, node in zip(night, nodes, strict=True))
    tagged = {item.id for item in night if item.parallel}
    assert all(len(wave) == 1 or tagged.issuperset(wave) for wave in analysis.waves(night))
