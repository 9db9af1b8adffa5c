"""Builds case data from the official instances of Hot Air Balloon."""

from panelbench import ReadSource
from panelbench_clembench.games.hot_air_balloon import SEATS
from panelbench_clembench.instances import Json

_REPROMPTS = {
    "no_reasoning": "no_sr_prompt",
    "no_argument": "no_argument_prompt",
    "untagged_text": "untagged_sequence_prompt",
    "invalid_set": "invalid_python_set_error",
    "only_reasoning": "only_sr_prompt",
    "unknown_items": "proposal_error_prompt",
    "inactive_refusal": "refuse_error_prompt",
    "inactive_agreement": "agreement_non_active_prompt",
    "several_agreements": "agreement_ambiguous_prompt",
}


def convert_instance(read_source: ReadSource, experiment: Json, instance: Json) -> Json:
    numbered_seats = list(enumerate(SEATS, 1))
    return {
        "weights": instance["item_weights"],
        "max_weight": instance["max_weight"],
        "values": {seat: instance[f"player{number}_preferences"] for number, seat in numbered_seats},
        "best_value": {seat: instance[f"max_u{number}"] for number, seat in numbered_seats},
        "same_values": instance["negotiation_mode"] == "equal",
        "best_harmonic_mean": instance["max_harmonic"],
        "efficient_deals": instance["pareto_optima_sets"] or [instance["best_deal_player_1"]],
        "with_reasoning": instance["strategic_reasoning"],
        "retries": instance["patience"],
        "max_turns_without_proposal": instance["empty_turn_limit"],
        "prompts": {seat: instance[f"player{number}_initial_prompt"] for number, seat in numbered_seats},
        "reprompts": {fault: instance[name] for fault, name in _REPROMPTS.items()},
    }
