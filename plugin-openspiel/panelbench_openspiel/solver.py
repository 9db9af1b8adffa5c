"""Exact values of the small board games, and equilibrium strategies of the poker games."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from threading import Lock

from panelbench_openspiel.library import State, import_pyspiel, load_game
from panelbench_openspiel.rules import Rules

LOSS, DRAW, WIN = -1, 0, 1

type Strategy = Mapping[str, Sequence[tuple[int, float]]]
"""The (action, probability) pairs for each information state."""

_transposition_tables: defaultdict[Rules, dict[tuple[str, int, int], bool]] = defaultdict(dict)
_action_values: dict[tuple[Rules, str, int], dict[int, int]] = {}
_strategy_locks: dict[tuple[Rules, int], Lock] = {}


def get_action_values(rules: Rules, state: State) -> Mapping[int, int]:
    """Return the result of each legal action for the player to move, under perfect play by both players."""
    key = rules, str(state), state.current_player()
    if key not in _action_values:
        _action_values[key] = _compute_action_values(rules, state)
    return _action_values[key]


def _compute_action_values(rules: Rules, state: State) -> dict[int, int]:
    table = _transposition_tables[rules]

    def can_first_player_reach(node: State, threshold: int) -> bool:
        if node.is_terminal():
            return bool(node.player_return(0) >= threshold)
        key = str(node), node.current_player(), threshold
        if key not in table:
            results = (can_first_player_reach(node.child(action), threshold) for action in node.legal_actions())
            table[key] = all(results) if node.current_player() else any(results)
        return table[key]

    def compute_first_player_value(node: State) -> int:
        return WIN if can_first_player_reach(node, WIN) else DRAW if can_first_player_reach(node, DRAW) else LOSS

    sign = -1 if state.current_player() else 1
    return {action: sign * compute_first_player_value(state.child(action)) for action in state.legal_actions()}


def get_cfr_strategy(rules: Rules, iteration_count: int) -> Strategy:
    """Return the average strategy after `iteration_count` iterations of CFR+, computed once per process."""
    with _strategy_locks.setdefault((rules, iteration_count), Lock()):
        return _compute_cfr_strategy(rules, iteration_count)


@cache
def _compute_cfr_strategy(rules: Rules, iteration_count: int) -> Strategy:
    solver = import_pyspiel().CFRPlusSolver(load_game(rules.game_string))
    for _ in range(iteration_count):  # The GIL is held for only one iteration at a time.
        solver.evaluate_and_update_policy()
    return dict(solver.tabular_average_policy().policy_table())
