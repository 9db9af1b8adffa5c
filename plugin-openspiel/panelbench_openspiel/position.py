"""The state of one episode."""

from collections.abc import Iterable, Sequence
from typing import Self

from panelbench import Case
from panelbench_openspiel.library import load_game
from panelbench_openspiel.poker import PUBLIC_CARD_INDEX, PokerRules
from panelbench_openspiel.rules import SEATS, Rules


class Position:
    """An OpenSpiel state after `moves`. Chance nodes take the cards of `deal` in order."""

    def __init__(self, rules: Rules, deal: Sequence[int] = (), moves: Iterable[str] = ()) -> None:
        self.rules = rules
        self.state = load_game(rules.game_string).new_initial_state()
        self.moves: list[str] = []
        self._deal = deal
        self._dealt_count = 0
        self._deal_cards()
        for move in moves:
            self.apply_move(move)

    @classmethod
    def from_case(cls, rules: Rules, case: Case) -> Self:
        return cls(rules, case.data.get("deal", ()))

    @property
    def player(self) -> int:
        """The index of the seat to move."""
        return self.rules.player_ids.index(self.state.current_player())

    @property
    def seat(self) -> str:
        return SEATS[self.player]

    @property
    def is_over(self) -> bool:
        return bool(self.state.is_terminal()) or len(self.moves) == self.rules.max_moves

    def list_returns(self) -> list[float]:
        """Return OpenSpiel's payoff for each seat, which is 0 before a terminal state."""
        return [self.state.player_return(player_id) for player_id in self.rules.player_ids]

    def list_legal_moves(self) -> list[str]:
        return [self.rules.format_move(self.state, action) for action in self.state.legal_actions()]

    def list_visible_ranks(self, player: int) -> list[str]:
        """Return the rank of the private card of `player`, then that of the public card if it is revealed."""
        if not isinstance(self.rules, PokerRules):
            return []
        cards = self._deal[player], *self._deal[PUBLIC_CARD_INDEX : self._dealt_count]
        return [self.rules.deck[card] for card in cards]

    def apply_move(self, move: str) -> None:
        self.state.apply_action(self.rules.find_action(self.state, move))
        self.moves.append(move)
        self._deal_cards()

    def _deal_cards(self) -> None:
        while self.state.is_chance_node():
            self.state.apply_action(self._deal[self._dealt_count])
            self._dealt_count += 1
