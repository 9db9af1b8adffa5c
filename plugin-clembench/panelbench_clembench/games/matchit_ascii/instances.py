"""Builds case data from the official instances of MatchIt."""

from panelbench import ReadSource
from panelbench_clembench.games.matchit_ascii import FIRST, SECOND
from panelbench_clembench.instances import Json


def convert_instance(read_source: ReadSource, experiment: Json, instance: Json) -> Json:
    return {
        "prompt": experiment["initial_prompt"],
        "introduction": experiment["desc_intro"],
        "ask_for_question": experiment["q_reprompt"],
        "ask_for_answer": experiment["a_request"],
        "ask_for_decision": experiment["d_reprompt"],
        "tags": experiment["flags"],
        "right": experiment["solution"],
        "wrong": experiment["wrong_solution"],
        "grids": {FIRST: instance["grid_a"], SECOND: instance["grid_b"]},
        "questions": instance["decision_turn"],
    }
