"""Computes the unlabelled edit distance between a small graph and any graph, matching networkx's result.

Inserting or deleting a node or an edge costs 1. An optimal edit therefore keeps as many nodes as the smaller graph has,
and the largest subset of the map's edges that embeds in the other graph.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations, islice
from typing import NamedTuple

MAX_STEPS = 2_000_000
Adjacency = Mapping[int, frozenset[int]]
Assignment = Sequence[int | None]
"""For each unassigned room, the node that networkx tries first. None deletes the room."""


class Graph(NamedTuple):
    """An undirected graph on the nodes 0 to `node_count` - 1, with each edge listed once."""

    node_count: int
    edges: Sequence[Sequence[int]]


class StepLimitExceeded(Exception):
    """The search used more than `max_steps` steps."""


def compute_edit_distance(map_graph: Graph, other_graph: Graph, max_steps: int = MAX_STEPS) -> int | None:
    """Return the edit distance, or None if the search exceeds `max_steps`. `map_graph` must have no self-loops."""
    host, step_budget = _build_adjacency(other_graph.edges), iter(range(max_steps))
    subsets = (subset for size in range(len(map_graph.edges), -1, -1) for subset in combinations(map_graph.edges, size))
    try:
        kept_count = len(
            next(subset for subset in subsets if _has_embedding(_build_adjacency(subset), host, step_budget))
        )
        if any(source == target for source, target in other_graph.edges):
            kept_count = _count_kept_edges_with_loops(map_graph, other_graph, kept_count, step_budget)
    except StepLimitExceeded:
        return None
    return (
        abs(map_graph.node_count - other_graph.node_count)
        + len(map_graph.edges)
        + len(other_graph.edges)
        - 2 * kept_count
    )


def _consume_steps(step_budget: Iterator[int], cost: int = 1) -> None:
    if next(islice(step_budget, cost - 1, None), None) is None:
        raise StepLimitExceeded


def _build_adjacency(edges: Iterable[Sequence[int]]) -> Adjacency:
    adjacency = defaultdict(set)
    for source, target in edges:
        if source != target:
            adjacency[source].add(target)
            adjacency[target].add(source)
    return {node: frozenset(adjacency[node]) for node in sorted(adjacency)}


def _has_embedding(pattern: Adjacency, host: Adjacency, step_budget: Iterator[int]) -> bool:
    """Return whether `pattern` is isomorphic to a subgraph, not necessarily induced, of `host`."""
    pattern_degrees, host_degrees = (sorted(map(len, graph.values()), reverse=True) for graph in (pattern, host))
    if len(pattern_degrees) > len(host_degrees) or any(
        pattern_degree > host_degree for pattern_degree, host_degree in zip(pattern_degrees, host_degrees, strict=False)
    ):
        return False

    def extend_mapping(mapping: dict[int, int]) -> bool:
        if len(mapping) == len(pattern):
            return True
        unmapped = (node for node in pattern if node not in mapping)
        node = max(unmapped, key=lambda node: (len(pattern[node] & mapping.keys()), len(pattern[node])))
        mapped_neighbours = {mapping[neighbour] for neighbour in pattern[node] if neighbour in mapping}
        tried_neighbour_sets = set()
        for candidate in sorted(host[min(mapped_neighbours)]) if mapped_neighbours else host:
            _consume_steps(step_budget)
            candidate_neighbours = host[candidate]
            # Unused nodes with equal neighbour sets are interchangeable, so try only one of them.
            if (
                candidate in mapping.values()
                or candidate_neighbours in tried_neighbour_sets
                or len(candidate_neighbours) < len(pattern[node])
                or mapped_neighbours - candidate_neighbours
            ):
                continue
            tried_neighbour_sets.add(candidate_neighbours)
            if extend_mapping({**mapping, node: candidate}):
                return True
        return False

    return extend_mapping({})


def _count_kept_edges_with_loops(
    map_graph: Graph, other_graph: Graph, kept_without_loops: int, step_budget: Iterator[int]
) -> int:
    """Return the number of edges that networkx keeps when `other_graph` has self-loops.

    networkx can match a node's self-loop to an edge from that node's room to an already assigned room, so the result
    depends on its assignment order: by room while more rooms than nodes remain, and then by node.
    """
    room_adjacency, host = _build_adjacency(map_graph.edges), _build_adjacency(other_graph.edges)
    loops = {source for source, target in other_graph.edges if source == target}
    max_kept_count, upper_bound = kept_without_loops, min(kept_without_loops + len(loops), len(map_graph.edges))

    def search_assignments(
        assigned: dict[int, int | None],
        nodes: list[int],
        preferred_assignment: Assignment,
        kept_count: int,
        undecided_count: int,
    ) -> None:
        nonlocal max_kept_count
        max_kept_count, rooms = (
            max(max_kept_count, kept_count),
            [room for room in range(map_graph.node_count) if room not in assigned],
        )
        if not nodes or not rooms:
            return
        _consume_steps(step_budget, len(other_graph.edges))
        available_nodes = {*nodes, *assigned.values()}
        usable_count = sum(
            available_nodes.issuperset(edge) and (edge[0] in nodes or edge[1] in nodes) for edge in other_graph.edges
        )
        branch_bound = min(upper_bound, kept_count + undecided_count, kept_count + usable_count + (len(assigned) == 1))
        preferred_assignment = preferred_assignment or _get_initial_assignment(len(rooms), nodes)
        choices: list[tuple[int | None, int | None]]
        if len(rooms) > len(nodes):
            choices = [(rooms[0], node) for node in [*nodes, None]]
        else:
            choices = [(room, preferred_assignment[0]) for room in rooms] + [(None, preferred_assignment[0])] * (
                len(rooms) < len(nodes)
            )
        for room, node in choices:
            if max_kept_count >= branch_bound:
                return
            _consume_steps(step_budget, len(nodes))
            remaining_nodes = [candidate for candidate in nodes if candidate != node]
            remaining_assignment = (
                preferred_assignment[1:] if (room, node) == (rooms[0], preferred_assignment[0]) else []
            )
            if room is None:
                search_assignments(assigned, remaining_nodes, remaining_assignment, kept_count, undecided_count)
                continue
            assigned_neighbours = [
                assigned[neighbour] for neighbour in room_adjacency.get(room, ()) if neighbour in assigned
            ]
            matched_count = sum(
                node in host.get(neighbour, ()) for neighbour in assigned_neighbours if neighbour is not None
            )
            # The first node's self-loop is deferred until the second assignment.
            is_second_assignment = len(assigned) == 1 and other_graph.node_count - len(nodes) == 1
            has_loop = node in loops or (is_second_assignment and not loops.isdisjoint(assigned_neighbours))
            gained_count = min(matched_count + has_loop, len(assigned_neighbours))
            search_assignments(
                {**assigned, room: node},
                remaining_nodes,
                remaining_assignment,
                kept_count + gained_count,
                undecided_count - len(assigned_neighbours),
            )

    search_assignments({}, list(range(other_graph.node_count)), [], 0, len(map_graph.edges))
    return max_kept_count


def _get_initial_assignment(room_count: int, nodes: Sequence[int]) -> Assignment:
    """Return the assignment that SciPy's solver picks among ties. networkx follows it until it tries another pair."""
    if room_count <= len(nodes):
        return nodes[:room_count]
    return [None, *nodes[1:], nodes[0], *[None] * (room_count - len(nodes) - 1)]
