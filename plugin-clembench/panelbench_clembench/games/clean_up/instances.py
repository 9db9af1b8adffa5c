"""Builds case data from the official instances of Clean Up."""

from panelbench import ReadSource
from panelbench_clembench.games.clean_up import SEATS
from panelbench_clembench.instances import Json


def convert_instance(read_source: ReadSource, experiment: Json, instance: Json) -> Json:
    numbered_seats = list(enumerate(SEATS, 1))
    return {
        "walls": instance["background"].strip().split("\n"),
        "objects": {
            seat: {board_object["id"]: board_object["coord"] for board_object in instance[f"objects_{number}"]}
            for number, seat in numbered_seats
        },
        "prompts": {seat: instance[f"p{number}_initial_prompt"] for number, seat in numbered_seats},
        "texts": {**instance["intermittent_prompts"], **instance["parse_errors"], **instance["move_messages"]},
        "finish_question": instance["terminate_question"],
        "finish_answer": instance["terminate_answer"],
        "max_rounds": instance["max_rounds"],
        "max_penalties": instance["max_penalties"],
    }
