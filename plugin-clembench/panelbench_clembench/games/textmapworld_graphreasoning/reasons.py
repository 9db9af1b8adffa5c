"""Textmapworld's endings, with the additional faults of a reply that contains a graph."""

from panelbench_clembench.games.textmapworld.reasons import FAULTS, build_exploration_reasons

REASONS = build_exploration_reasons(
    {
        "format": (
            "a reply that is not a dictionary of an action and a graph",
            "The reply {reply} is not just a dictionary of an action and a graph with nodes and edges. "
            "The benchmark requires that even with DONE, although its prompt's examples suggest otherwise.",
        ),
        "action": (
            "an action that is neither a move nor a stop",
            "The action in {reply} is not just “GO:” and a direction, or just “DONE”.",
        ),
        "literal": (
            "a dictionary that Python cannot read",
            "The benchmark reads a reply as a Python literal, and cannot read {reply}.",
        ),
        "no_such_exit": (
            FAULTS["no_such_exit"][0],
            "The move in {reply} used up a reply: the room has no door that way, "
            "or the direction is not in lower case, which this game requires.",
        ),
    }
)
