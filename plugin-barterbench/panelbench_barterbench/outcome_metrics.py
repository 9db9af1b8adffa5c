"""Upstream's metrics of a match's outcome."""

from typing import Any

from panelbench import mean
from panelbench_barterbench.inventory import sum_in_order
from panelbench_barterbench.parsing import PASS_TURN
from panelbench_barterbench.record import MatchRecord, compute_ratio
from panelbench_barterbench.solvability import compute_greedy_welfare


def compute_outcome_metrics(match: MatchRecord) -> dict[str, Any]:
    completions, turns = match.completions, match.turns
    welfare, average = sum_in_order(completions), round(mean(completions), 4)
    pass_count = sum(turn["action"] == PASS_TURN for turn in turns)
    pairwise_difference_sum = sum_in_order(abs(first - second) for first in completions for second in completions)
    return {
        "avg_goal_completion": average,
        "model_goal_completion": {model: match.compute_team_completion(model) for model in match.teams},
        "pareto_efficiency": average,
        "num_trades": len(match.trades),
        "num_turns": len(turns),
        "invalid_rate": compute_ratio(sum("invalid" in turn for turn in turns), len(turns) - pass_count),
        "pass_rate": compute_ratio(pass_count, len(turns)),
        "trades_per_round": compute_ratio(len(match.trades), match.round_count),
        "per_agent": [
            {"agent": trader, "model": model, "goal_completion": completions[trader]}
            for trader, model in enumerate(match.models)
        ],
        "scarce_capture": _count_scarce_items(match) or None,
        "social_welfare": round(welfare, 4),
        "gini_coefficient": compute_ratio(pairwise_difference_sum, 2 * len(completions) * welfare),
        **_compute_solvability_metrics(match, round(welfare, 4)),
    }


def _count_scarce_items(match: MatchRecord) -> dict[str, dict[str, int]]:
    final_inventories = match.inventories[-1]
    return {
        item: {
            model: sum(final_inventories[trader].get(item, 0) for trader in team) for model, team in match.teams.items()
        }
        for item in match.scenario["scarcity"]
    }


def _compute_solvability_metrics(match: MatchRecord, welfare: float) -> dict[str, Any]:
    greedy_total = compute_greedy_welfare(match.inventories[0], match.targets)
    max_welfare, average = round(greedy_total, 4), compute_ratio(greedy_total, len(match.models))
    return {
        "solvability": {"max_welfare": max_welfare, "max_avg_completion": average, "is_upper_bound": True},
        "normalized_welfare": compute_ratio(welfare, max_welfare) if max_welfare else None,
        "scenario_difficulty": round(1 - average, 4),
    }
