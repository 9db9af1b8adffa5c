"""The rules of the two Textmapworlds that only the leaderboard has, and the drawings of all three."""

from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from panelbench import Cell
from panelbench_clembench.games.textmapworld_graphreasoning.edit_distance import Graph, compute_edit_distance

pytestmark = pytest.mark.usefixtures("mirror")
GRAPHREASONING_PANEL, SPECIFICROOM_PANEL = (
    "clembench-v3/textmapworld_graphreasoning",
    "clembench-v3/textmapworld_specificroom",
)
LINEAR_MAP = {"start": "A", "exits": {"A": {"east": "B"}, "B": {"west": "A", "east": "C"}, "C": {"west": "B"}}}


def format_graph_reply(action, edges="[]", nodes="[]"):
    return f'{{"action": "{action}", "graph": {{"nodes": {nodes}, "edges": {{"east": {edges}}}}}}}'


@pytest.mark.parametrize(
    ("edges", "similarity"),
    [
        ('[("x", "y"), ("Y", "z")]', 100),
        ('[("x", "y")]', pytest.approx(53.788, abs=0.001)),
        ('[("x", "y"), ...]', 0),
        ("[(1, 2)]", 0),
    ],
)
def test_the_graph_of_the_last_move_is_compared_ignoring_node_names(play, edges, similarity):
    result = play(
        GRAPHREASONING_PANEL,
        [format_graph_reply("GO: east"), format_graph_reply("GO: east", edges), format_graph_reply("DONE")],
        **LINEAR_MAP,
    )
    assert (result.primary, result.metrics["aggregate_input"]["graph_similarity"]) == (100, similarity)


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        ("DONE", "format"),
        ('{"action": "DONE", "graph": {...}}', "format"),
        (format_graph_reply("GO: up"), "action"),
        (format_graph_reply("DONE", nodes="[null]"), "literal"),
        (format_graph_reply("DONE", nodes="[" * 500 + "]" * 500), "literal"),
        (format_graph_reply("GO: East"), "no_such_exit"),
    ],
    ids=lambda value: value[:40],
)
def test_an_invalid_graph_reply_gives_the_expected_fault(catalog, play, reply, fault):
    result = play(GRAPHREASONING_PANEL, [reply, format_graph_reply("DONE")], **LINEAR_MAP)
    reasons = catalog.scorer(catalog.panels[GRAPHREASONING_PANEL]).reasons
    assert [move.reason for move in reasons.invalid_moves(result.replay)] == [fault]
    assert result.metrics["played"] == (fault == "no_such_exit")


@pytest.mark.parametrize(
    ("move_count", "score", "reason"), [(0, 0, "not_found"), (1, 100, "found"), (2, 0, "walked_past")]
)
def test_the_score_depends_only_on_the_last_room(catalog, play, move_count, score, reason):
    result = play(SPECIFICROOM_PANEL, ["GO: east"] * move_count + ["DONE"], **LINEAR_MAP, goal="B")
    outcome = catalog.scorer(catalog.panels[SPECIFICROOM_PANEL]).reasons.outcome(result.replay)
    assert (result.primary, outcome.reason) == (score, reason)


def test_an_aborted_episode_that_visited_every_room_is_not_drawn_as_won(catalog, play):
    replay = play("clembench-v3/textmapworld", ["GO: east", "GO: north", "GO: east", "Done!"], **LINEAR_MAP).replay
    diagram, moves = catalog.views["clembench-v3-textmapworld"].draw(replay)
    assert diagram.title == "Aborted with 3 of 3 rooms visited"
    assert "good" not in {node.tone for node in diagram.nodes}
    assert [row[1] for row in moves.rows] == [
        "east",
        Cell("north: blocked", "bad"),
        "east",
        Cell("aborted: not in the format", "bad"),
    ]


@st.composite
def graphs(draw):
    node_count = draw(st.integers(0, 6))
    pairs = [(source, target) for source in range(node_count) for target in range(source)]
    return Graph(node_count, sorted(draw(st.sets(st.sampled_from(pairs), max_size=8))) if pairs else [])


@given(graphs(), graphs())
def test_the_edit_distance_matches_brute_force(map_graph, other_graph):
    edges = set(map(frozenset, other_graph.edges))
    min_edge_edits = min(
        len({frozenset((permutation[source], permutation[target])) for source, target in map_graph.edges} ^ edges)
        for permutation in permutations(range(max(map_graph.node_count, other_graph.node_count)))
    )
    assert compute_edit_distance(map_graph, other_graph) == min_edge_edits + abs(
        map_graph.node_count - other_graph.node_count
    )


@pytest.mark.parametrize(
    ("map_graph", "other_graph", "networkx_distance"),
    [
        (Graph(4, [(1, 2), (3, 2), (0, 2)]), Graph(3, [(0, 0), (1, 2)]), 2),
        (Graph(5, [(4, 3), (1, 3), (2, 4), (0, 4)]), Graph(4, [(0, 0), (1, 2), (2, 3), (3, 3)]), 1),
    ],
)
def test_a_self_loop_can_match_an_edge_as_in_networkx(map_graph, other_graph, networkx_distance):
    assert compute_edit_distance(map_graph, other_graph) == networkx_distance


def test_the_edit_distance_is_none_beyond_max_steps():
    path, ring = Graph(8, [(n, n + 1) for n in range(7)]), Graph(40, [(n, (n + 1) % 40) for n in range(40)])
    assert (compute_edit_distance(path, ring), compute_edit_distance(path, ring, max_steps=5)) == (65, None)
