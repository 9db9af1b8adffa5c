"""The decks and notation of the poker games."""

from collections.abc import Sequence
from itertools import permutations

from attrs import frozen

from panelbench_openspiel.library import State
from panelbench_openspiel.rules import SEATS, Rules

PUBLIC_CARD_INDEX = len(SEATS)


@frozen(kw_only=True, eq=False)
class PokerRules(Rules):
    """A deal is `deal_size` indices into `deck`: each seat's card, then any public card.

    `deck` has the rank of each card, in OpenSpiel's order. `max_chips` is the most that one hand can win or lose.
    """

    deck: str
    deal_size: int
    max_chips: int

    def list_deals(self) -> list[tuple[int, ...]]:
        return list(permutations(range(len(self.deck)), self.deal_size))

    def find_deal(self, player: int, ranks: Sequence[str]) -> tuple[int, ...]:
        """Return the first deal in which `player` sees `ranks`: its own card, then the public card if revealed."""
        return next(
            deal
            for deal in self.list_deals()
            if [self.deck[card] for card in (deal[player], *deal[PUBLIC_CARD_INDEX:])][: len(ranks)] == list(ranks)
        )


class KuhnRules(PokerRules):
    def format_move(self, state: State, action: int) -> str:
        return ("fold", "call")[action] if any(self._list_bets(state)) else ("check", "bet")[action]

    def list_aliases(self, state: State, action: int) -> list[str]:
        return {"check": ["pass"], "bet": ["raise", "bet 1"], "call": ["call 1"]}.get(
            self.format_move(state, action), []
        )

    def format_state(self, state: State) -> str:
        bets = self._list_bets(state)
        return f"Pot: {len(SEATS) + sum(bets)} chips. To call: {sum(bets)}."

    def _list_bets(self, state: State) -> list[int]:
        return list(state.history()[self.deal_size :])


class LeducRules(PokerRules):
    def format_move(self, state: State, action: int) -> str:
        return ("fold", "call", "raise")[action] if self._count_chips_to_call(state) else ("", "check", "bet")[action]

    def list_aliases(self, state: State, action: int) -> list[str]:
        move, size = self.format_move(state, action), 2 * state.round()
        return {"bet": ["raise", f"bet {size}"], "raise": [f"raise {size}"], "call": [f"call {size}"]}.get(move, [])

    def format_state(self, state: State) -> str:
        return f"Round {state.round()} of 2. Pot: {state.pot()} chips. To call: {self._count_chips_to_call(state)}."

    def _count_chips_to_call(self, state: State) -> int:
        stacks: list[float] = state.money()
        return round(max(stacks) - min(stacks))
