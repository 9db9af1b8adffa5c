"""Parses replies that are a Python dict of an action and a graph, and scores the graph.

This variant reuses the driver of the `textmapworld` game.
"""

import re
from math import exp

from panelbench import Replay
from panelbench_clembench.games.textmapworld import rules as base_rules
from panelbench_clembench.games.textmapworld.rules import Action, Go, InvalidReply, Stop
from panelbench_clembench.games.textmapworld_graphreasoning.edit_distance import Graph, compute_edit_distance
from panelbench_clembench.instances import Json
from panelbench_clembench.literals import parse_literal
from panelbench_clembench.scoring import NativeScores

_MALFORMED_REPLY_ERRORS = (ValueError, TypeError, LookupError, AttributeError, RecursionError)


def parse_action(data: Json, reply_text: str) -> Action:
    """Return the action in `reply_text`, which must match the instance's `reply_pattern` and be a Python literal."""
    text = reply_text.replace("\n", "").strip()
    # Every match ends in three closing braces. Check that first: the pattern takes quadratic time to fail.
    match = re.search(r"\}\s*\}\s*\}\Z", text) and re.search(data["reply_pattern"], text, re.IGNORECASE)
    if not match:
        return InvalidReply("format")
    if isinstance(base_rules.parse_action(data, match[1]), InvalidReply):
        return InvalidReply("action")
    try:
        reply = parse_literal(text)
        if isinstance(base_rules.parse_action(data, reply["action"]), Stop):
            return Stop()
        # Unlike in Textmapworld, the direction is not lower-cased, so "North" matches no exit.
        direction = re.findall(data["move_pattern"], reply["action"], re.IGNORECASE)[0]
        return Go(direction, {"graph": _index_graph(repr(reply["graph"]))})
    except _MALFORMED_REPLY_ERRORS:
        return InvalidReply("literal")


def _index_graph(graph_repr: str) -> Json | None:
    """Return the node count and the edges, as index pairs, of `graph_repr`, or None if upstream cannot build the graph.

    Upstream parses the graph's `repr` again, which fails on `...`. Node names are compared in lower case.
    """
    try:
        graph = parse_literal(graph_repr)
        pairs = [(edge[0].lower(), edge[1].lower()) for edges in graph["edges"].values() for edge in edges]
        node_names = sorted(graph["nodes"]) if isinstance(graph["nodes"], set) else graph["nodes"]
        names = dict.fromkeys([*(name.lower() for name in node_names), *(name for pair in pairs for name in pair)])
    except _MALFORMED_REPLY_ERRORS:
        return None
    indices = {name: index for index, name in enumerate(names)}
    return {"nodes": len(names), "edges": sorted({tuple(sorted(map(indices.__getitem__, pair))) for pair in pairs})}


def compute_native_scores(replay: Replay) -> NativeScores:
    path_scores = base_rules.compute_path_scores(replay, base_rules.classify_move_efficiency(replay))
    scores = {**path_scores, "graph_similarity": _compute_graph_similarity(replay) if replay.logged("stop") else None}
    return NativeScores(base_rules.build_episode_scores(replay, scores, won=path_scores["exploration"] == 100))


def _compute_graph_similarity(replay: Replay) -> float | None:
    """Return the similarity of the map to the graph sent with the last valid move.

    The graph sent with DONE is ignored.
    """
    moves, exits = replay.logged("move"), replay.case.data["exits"]
    if not moves or (reported_graph := moves[-1]["graph"]) is None:
        return 0
    rooms = list(exits)
    doors = [
        (rooms.index(room), rooms.index(neighbour))
        for room, room_exits in exits.items()
        for neighbour in room_exits.values()
        if room < neighbour
    ]
    distance = compute_edit_distance(Graph(len(rooms), doors), Graph(reported_graph["nodes"], reported_graph["edges"]))
    return None if distance is None else 200 - 200 / (1 + exp(-distance / 2))
