"""The control policy, which never makes a valid move, and the private case data for the leak check."""

from collections.abc import Mapping

from panelbench import Case, Control, Request, Secret
from panelbench_barterbench.inventory import compute_completion
from panelbench_barterbench.record import compute_rounded_mean
from panelbench_barterbench.seating import assign_seats, format_seat_name


def _reply_without_move(case: Case, request: Request) -> str:
    return "I would rather watch the others for now."


def _compute_expected_metrics(case: Case, seed: int) -> Mapping[str, object]:
    """Return the control's metrics: a trader that neither offers nor accepts keeps its initial inventory."""
    scenario = case.data["scenario"]
    learners = [scenario["agents"][trader] for trader in assign_seats(case, seed).learners]
    return {
        "goal_completion": compute_rounded_mean(
            round(compute_completion(agent["inventory"], agent["target"]), 4) for agent in learners
        ),
        "invalid_actions": 0,
        "unparsed_replies": len(learners) * scenario["max_rounds"],
    }


CONTROLS = {"invalid": Control(_reply_without_move, _compute_expected_metrics)}


def list_secrets(case: Case, seed: int) -> list[Secret]:
    """Return case variants that change a learner's target and an item that it never offers; both are private.

    Anchors are excluded, because their moves depend on their inventory and target and so reveal them.
    """
    scenario, variants = case.data["scenario"], []
    learners = assign_seats(case, seed).learners
    for trader in learners[0], learners[-1]:
        agents = list(scenario["agents"])
        agents[trader] = {
            "inventory": agents[trader]["inventory"] | {"heirloom": 1},
            "target": {item: quantity + 1 for item, quantity in agents[trader]["target"].items()} | {"unicorn": 1},
        }
        variants.append(Secret(format_seat_name(trader), {**case.data, "scenario": scenario | {"agents": agents}}))
    return variants
