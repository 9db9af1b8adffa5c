"""The strength of the players, measured on OpenSpiel's states without prompts."""

from functools import reduce
from itertools import pairwise, product
from operator import xor
from random import Random
from statistics import fmean

import pyspiel
import pytest

from panelbench_openspiel.games import KUHN_POKER, LEDUC_POKER, NIM, RULES_BY_GAME, SMALL_HEX
from panelbench_openspiel.players import EQUILIBRIUM_ITERATIONS, get_player
from panelbench_openspiel.poker import PokerRules
from panelbench_openspiel.position import Position
from panelbench_openspiel.solver import LOSS, WIN, get_action_values, get_cfr_strategy

RUNGS = [(rules, *names) for rules in RULES_BY_GAME.values() for names in pairwise(rules.opponents)]


def play_episode(rules, player_names, deal, random):
    position = Position(rules, deal)
    while not position.is_over:
        action = get_player(player_names[position.player])(rules, position.state, random)
        position.apply_move(rules.format_move(position.state, action))
    return position.list_returns()


@pytest.mark.parametrize(("rules", "weaker", "stronger"), RUNGS, ids=lambda value: getattr(value, "name", value))
def test_each_opponent_beats_the_next_weaker_one(rules, weaker, stronger):
    if isinstance(rules, PokerRules):
        deals = rules.list_deals() * (rules.episodes_per_seat * 15 // len(rules.list_deals()))
    else:
        deals = [()] * (50 if rules.is_solved else 2 if rules.typical_move_count > 30 else 5)
    random = Random(0)
    returns = [
        play_episode(rules, [weaker, stronger] if seat else [stronger, weaker], deal, random)[seat]
        for deal, seat in product(deals, (0, 1))
    ]
    assert fmean(returns) > 0


def test_the_solver_agrees_with_the_theory_of_misere_nim():
    for seed in range(30):
        position, random = Position(NIM), Random(seed)
        while not position.is_over:
            sizes = list(map(int, NIM.draw_board(position.state).rows[0]))
            is_winning = bool(reduce(xor, sizes)) == (max(sizes) > 1)
            assert max(get_action_values(NIM, position.state).values()) == (WIN if is_winning else LOSS)
            position.apply_move(random.choice(position.list_legal_moves()))


@pytest.mark.parametrize(("rules", "max_exploitability"), [(KUHN_POKER, 0.002), (LEDUC_POKER, 0.015)])
def test_the_equilibrium_is_barely_exploitable(rules, max_exploitability):
    strategy = get_cfr_strategy(rules, EQUILIBRIUM_ITERATIONS)
    assert pyspiel.exploitability(pyspiel.load_game(rules.game_string), strategy) < max_exploitability


def test_hex_cell_adjacency_matches_the_prompt():
    """X joins the top and bottom rows through c1, b2 and a3, but not through a1, b2 and c3."""
    assert Position(SMALL_HEX, moves=["c1", "a1", "b2", "c3", "a3"]).list_returns() == [1, -1]
    assert not Position(SMALL_HEX, moves=["a1", "c1", "b2", "a3", "c3"]).is_over
