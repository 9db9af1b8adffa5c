"""Builds case data from the official instances of clembench's Deal or No Deal."""

from panelbench import ReadSource
from panelbench_clembench.games.dond import OPENER, RESPONDER
from panelbench_clembench.instances import Json
from panelbench_clembench.prompts import load_prompt_texts


def convert_instance(read_source: ReadSource, experiment: Json, instance: Json) -> Json:
    items = zip(instance["item_types"], instance["item_types_plural"], instance["item_counts"], strict=True)
    return {
        "cooperative": experiment["mode"] == "coop",
        "items": [list(item) for item in items],
        "values": {OPENER: instance["player_a_values"], RESPONDER: instance["player_b_values"]},
        "max_turns": experiment["max_turns"],
        "prompt": experiment["initial_prompt"],
        "other_has_proposed": experiment["proposal_early"],
        "time_is_up": experiment["proposal_timeout"],
        **load_prompt_texts(read_source, "dond/master.py", silence="280:39"),
    }
