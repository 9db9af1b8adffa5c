"""Builds case data from the official instances of Textmapworld."""

import ast

from panelbench import ReadSource
from panelbench_clembench.instances import Json


def convert_instance(read_source: ReadSource, experiment: Json, instance: Json) -> Json:
    moves = {entry["node"]: dict(entry["node_moves"]) for entry in ast.literal_eval(instance["Moves"])}
    exits: dict[str, dict[str, str]] = {}
    for room, directions in ast.literal_eval(instance["Directions"]):
        exits.setdefault(room, {direction: moves[room][direction] for direction in directions})
    return {
        "prompt": instance["Prompt"],
        "moved": instance["Player2_positive_answer"],
        "blocked": instance["Player2_negative_answer"],
        "move_pattern": instance["Move_Construction"],
        "stop_pattern": instance["Stop_Construction"],
        "start": instance["Current_Position"],
        "exits": exits,
    }
