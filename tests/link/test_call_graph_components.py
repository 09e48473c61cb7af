"""Strongly connected components against plain reachability."""

from hypothesis import given, settings
from hypothesis import strategies as st

from lockcheck.ir.digraphs import components

NODES = range(7)


def reached(graph, start):
    found = [start]
    for node in found:
        found += sorted(graph[node] - set(found))
    return set(found)


@settings(derandomize=True, deadline=None, database=None)
@given(st.tuples(*(st.sets(st.sampled_from(NODES), max_size=3) for _ in NODES)))
def test_components_are_the_cycles_with_callees_first(graph):
    done = []
    for component in components(NODES, graph.__getitem__):
        done += component
        below = reached(graph, component[0])
        assert set(component) == {node for node in below if component[0] in reached(graph, node)}
        assert below <= set(done)
    assert sorted(done) == list(NODES)


def test_a_long_chain_needs_no_stack():
    assert list(components([20_000], lambda node: [node - 1] * (node > 0))) == [[node] for node in range(20_001)]
