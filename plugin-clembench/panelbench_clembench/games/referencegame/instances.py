"""Builds case data from the official instances of Referencegame."""

from panelbench import ReadSource
from panelbench_clembench.games.referencegame.rules import ORDINALS
from panelbench_clembench.instances import Json


def convert_instance(read_source: ReadSource, experiment: Json, instance: Json) -> Json:
    return {
        "giver_prompt": instance["player_1_prompt_header"],
        "giver_pattern": instance["player_1_response_pattern"],
        "follower_prompt": instance["player_2_prompt_header"],
        "follower_pattern": instance["player_2_response_pattern"],
        "grids": [instance[f"player_2_{ordinal}_grid"] for ordinal in ORDINALS],
        "target_names": instance["target_grid_name"],
    }
