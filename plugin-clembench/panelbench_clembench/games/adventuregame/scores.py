"""Upstream's episode scores of Adventuregame."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from panelbench import Replay
from panelbench_clembench.games.adventuregame.interpreter import PARSING, RESOLUTION
from panelbench_clembench.games.adventuregame.rules import DONE
from panelbench_clembench.instances import Json
from panelbench_clembench.scoring import NativeScores, ScoreMap, build_outcome_scores, compute_request_scores

_COUNTED_FAILURES = (
    "lark_exception",
    "malformed_command",
    "undefined_action_verb",
    "undefined_action",
    "undefined_repr_str",
    "manipulating_room",
    "undefined_argument_type",
    "taking_from_inventory",
    "other_room_argument",
    "domain_trait_type_mismatch",
    "domain_type_discrepancy",
    "world_state_discrepancy",
    "entity_not_accessible",
    "entity_state_mismatch",
    "entity_trait_mismatch",
    "entity_already_inventory",
    "going_to_current_room",
    "no_exit_to",
    "inventory_limit_exceeded",
)


def get_goals_met(replay: Replay) -> Sequence[bool]:
    turns = replay.logged("turn")
    return list(turns[-1]["goals_met"]) if turns else [False] * len(replay.case.data["goals"])


def has_reached_turn_limit(replay: Replay) -> bool:
    """Return whether the episode used all `max_turns` replies, which aborts it even if the last one is `done`."""
    return bool(len(replay.logged("turn")) + len(replay.logged("abort")) >= replay.case.data["max_turns"])


def compute_native_scores(replay: Replay) -> NativeScores:
    turns, aborts, goals = replay.logged("turn"), replay.logged("abort"), get_goals_met(replay)
    reply_count, reached_turn_limit = len(turns) + len(aborts), has_reached_turn_limit(replay)
    aborted, goal_ratio = bool(aborts) or reached_turn_limit, sum(goals) / len(goals)
    failures, phases = Counter(turn["failure"] for turn in turns), Counter(turn["phase"] for turn in turns)
    return NativeScores(
        {
            **compute_request_scores(reply_count, len(aborts)),
            "hallucination_count": _is_premature_done(turns) + sum(abort["claims_success"] for abort in aborts),
            "action_parsing_fail": phases[PARSING],
            "action_resolution_fail": phases[RESOLUTION],
            **{failure: failures[failure] for failure in _COUNTED_FAILURES},
            "successful_actions": failures[None],
            "turn_limit_loss": int(reached_turn_limit),
            **_compute_speed_scores(replay.case.data, reply_count, won=all(goals) and not aborted),
            "achieved_goal_ratio": goal_ratio,
            **build_outcome_scores(aborted=aborted, won=all(goals)),
            "Main Score": None if aborted else goal_ratio * 100,
            **_compute_plan_scores([turn["plan"] for turn in turns if turn["plan"]], reply_count),
        }
    )


def _is_premature_done(turns: Sequence[Json]) -> bool:
    """Return whether the player sent `done` before any successful command had met every goal."""
    ends_with_done = bool(turns) and turns[-1]["action"] == DONE
    return ends_with_done and not any(turn["action"] and all(turn["goals_met"]) for turn in turns[:-1])


def _compute_speed_scores(data: Json, reply_count: int, *, won: bool) -> ScoreMap:
    extra_turns = reply_count - data["optimal_turns"]
    ratio = 1 - extra_turns / (data["max_turns"] - data["optimal_turns"])
    scores = {"turns_over_par": extra_turns, "turn_ratio": ratio, "finish_speed": 1 - ratio}
    return scores if won else dict.fromkeys(scores)


def _compute_plan_scores(plans: Sequence[Json], reply_count: int) -> ScoreMap:
    bad_plan_follow_ratio = (
        sum(plan["followed"] and not previous_plan["viability"] for previous_plan, plan in pairwise(plans))
        / reply_count
    )
    return {
        "plan_followed_ratio": sum(plan["followed"] for plan in plans) / reply_count,
        "plan_average_viability_ratio": sum(plan["viability"] for plan in plans) / reply_count,
        "bad_plan_follow_ratio": bad_plan_follow_ratio,
        "bad_plan_dismiss_ratio": 1 - bad_plan_follow_ratio,
    }
