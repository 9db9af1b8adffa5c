"""Builds case data from the official instances of Imagegame."""

from panelbench import ReadSource
from panelbench_clembench.instances import Json


def convert_instance(read_source: ReadSource, experiment: Json, instance: Json) -> Json:
    return {
        "giver_prompt": instance["player_1_prompt_header"],
        "question": instance["player_1_question"],
        "follower_prompt": instance["player_2_prompt_header"],
        "command_pattern": instance["player_1_response_pattern"],
        "done_pattern": instance["player_1_terminate_pattern"],
        "grid_pattern": instance["player_2_response_pattern"],
        "target": instance["target_grid"],
        "max_rounds": 2 * instance["grid_dimension"] ** 2,
    }
