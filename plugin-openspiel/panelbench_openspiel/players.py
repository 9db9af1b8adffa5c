"""The scripted players. Each sees only its request, so none can read a hidden card."""

from collections.abc import Callable
from functools import partial
from math import inf
from random import Random

from panelbench import Request
from panelbench_openspiel.library import State, import_pyspiel, load_game
from panelbench_openspiel.prompts import format_answer, read_position
from panelbench_openspiel.rules import Rules
from panelbench_openspiel.solver import get_action_values, get_cfr_strategy

VERSION = "1"
EQUILIBRIUM_ITERATIONS = 100
UCT_CONSTANT = 2
MAX_TREE_MEGABYTES = 100
WIN_VALUE = 1_000
"""Exceeds any result of `Rules.evaluate`."""

type Player = Callable[[Rules, State, Random], int]


def reply_as_player(rules: Rules, player_name: str, request: Request) -> str:
    """Return the reply of the player `player_name`. It is seeded by `request.seed` and the moves so far."""
    position = read_position(rules, request)
    action = get_player(player_name)(rules, position.state, Random(f"{request.seed}:{position.moves}"))
    return format_answer(rules.format_move(position.state, action))


def get_player(name: str) -> Player:
    """Return the player for a name in a ladder, such as `perfect` or `mcts-100`."""
    if name in _PLAYERS:
        return _PLAYERS[name]
    algorithm, _, budget = name.partition("-")
    return partial(_SEARCH_ALGORITHMS[algorithm], int(budget))


def _choose_random(rules: Rules, state: State, random: Random) -> int:
    return int(random.choice(state.legal_actions()))


def _choose_perfect(rules: Rules, state: State, random: Random) -> int:
    values = get_action_values(rules, state)
    return random.choice([action for action, value in values.items() if value == max(values.values())])


def _choose_half_random(rules: Rules, state: State, random: Random) -> int:
    return get_player(random.choice(["random", "equilibrium"]))(rules, state, random)


def _choose_by_cfr(iteration_count: int, rules: Rules, state: State, random: Random) -> int:
    actions, weights = zip(*get_cfr_strategy(rules, iteration_count)[state.information_state_string()], strict=True)
    return int(random.choices(actions, weights)[0])


def _choose_by_mcts(simulation_count: int, rules: Rules, state: State, random: Random) -> int:
    pyspiel = import_pyspiel()
    bot = pyspiel.MCTSBot(
        game=load_game(rules.game_string),
        evaluator=pyspiel.RandomRolloutEvaluator(n_rollouts=1, seed=random.getrandbits(31)),
        uct_c=UCT_CONSTANT,
        max_simulations=simulation_count,
        max_memory_mb=MAX_TREE_MEGABYTES,
        solve=True,
        seed=random.getrandbits(31),
        verbose=False,
    )
    return int(bot.step(state))  # `step` releases the GIL.


def _choose_by_minimax(depth: int, rules: Rules, state: State, random: Random) -> int:
    """Search `depth` plies with alpha-beta pruning, and break ties at random. The players must alternate."""

    def search(node: State, remaining_depth: int, alpha: float, beta: float, sign: int) -> float:
        if node.is_terminal():
            return float(sign * WIN_VALUE * node.player_return(0))
        if not remaining_depth:
            return sign * rules.evaluate(node)
        for action in node.legal_actions():
            alpha = max(alpha, -search(node.child(action), remaining_depth - 1, -beta, -alpha, -sign))
            if alpha >= beta:
                break
        return alpha

    actions: list[int] = state.legal_actions()
    random.shuffle(actions)
    best_action, best_value = actions[0], -inf
    for action in actions:
        value = -search(state.child(action), depth - 1, -inf, -best_value, 1 if state.current_player() else -1)
        if value > best_value:
            best_action, best_value = action, value
    return best_action


_PLAYERS: dict[str, Player] = {
    "random": _choose_random,
    "perfect": _choose_perfect,
    "half-random": _choose_half_random,
    "equilibrium": partial(_choose_by_cfr, EQUILIBRIUM_ITERATIONS),
}
_SEARCH_ALGORITHMS = {"mcts": _choose_by_mcts, "minimax": _choose_by_minimax, "cfr": _choose_by_cfr}
