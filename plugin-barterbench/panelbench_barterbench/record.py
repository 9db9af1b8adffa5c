"""The state of a match, reconstructed from its replay for metrics and figures."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from panelbench import Replay, mean
from panelbench_barterbench.inventory import ItemCounts, Trade, apply_trade, compute_completion, compute_shortfalls
from panelbench_barterbench.seating import ANCHOR, LEARNER

DRAW_MARGIN = 0.02
WIN, DRAW, LOSS = 1.0, 0.5, 0.0

Turn = dict[str, Any]
"""An entry of upstream's history."""


class TradeSide(NamedTuple):
    """One trader's side of a trade, with its shortfalls immediately before the trade."""

    trader: int
    round: int
    sent: dict[str, Any]
    received: dict[str, Any]
    prior_shortfalls: ItemCounts


class MatchRecord:
    """A finished or unfinished match. `inventories[n]` lists every trader's inventory after n rounds."""

    def __init__(self, replay: Replay) -> None:
        self.scenario = replay.case.data["scenario"]
        self.wording = replay.case.data["wording"]
        self.models: list[str] = replay.logged("start")[0]["models"]
        self.targets: list[ItemCounts] = [agent["target"] for agent in self.scenario["agents"]]
        self.turns: list[Turn] = replay.logged("turn")
        self.round_count: int = self.turns[-1]["round"] + 1 if self.turns else 0
        self.trades: list[Trade] = [turn["trade"] for turn in self.turns if "trade" in turn]
        self.sides: list[TradeSide] = []
        self.inventories: list[list[ItemCounts]] = [[agent["inventory"] for agent in self.scenario["agents"]]]
        for round_index in range(self.round_count):
            self.inventories.append([dict(inventory) for inventory in self.inventories[-1]])
            for trade in self.trades:
                if trade["round"] == round_index:
                    self.sides += self._split_trade(trade)
                    apply_trade(self.inventories[-1], trade)
        self.completions = self.compute_completions(self.round_count)
        self.teams = {
            team: [trader for trader, model in enumerate(self.models) if model == team]
            for team in sorted({*self.models})
        }

    @property
    def result(self) -> float:
        """WIN, DRAW or LOSS for the learners against the anchors."""
        lead = self.compute_team_completion(LEARNER) - self.compute_team_completion(ANCHOR)
        return DRAW if abs(lead) < DRAW_MARGIN else WIN if lead > 0 else LOSS

    def compute_team_completion(self, team: str) -> float:
        return round(mean(self.completions[trader] for trader in self.teams[team]), 4)

    def compute_completions(self, round_count: int) -> list[float]:
        """Return every trader's goal completion after `round_count` rounds."""
        return [
            round(compute_completion(*pair), 4)
            for pair in zip(self.inventories[round_count], self.targets, strict=True)
        ]

    def _split_trade(self, trade: Trade) -> Iterator[TradeSide]:
        for party, sent_key, received_key in ("poster", "give", "want"), ("accepter", "want", "give"):
            trader = trade[party]
            prior_shortfalls = compute_shortfalls(self.inventories[-1][trader], self.targets[trader])
            yield TradeSide(trader, trade["round"], trade[sent_key], trade[received_key], prior_shortfalls)


def compute_ratio(numerator: float, denominator: float) -> float:
    """Divide and round to 4 decimals. Return 0 if `denominator` is 0."""
    return round(numerator / denominator, 4) if denominator else 0.0


def compute_true_fraction(flags: Iterable[bool]) -> float:
    """Return the unrounded fraction of `flags` that are true, or 0 if there are none."""
    return mean(list(flags) or [0])


def compute_rounded_mean(values: Iterable[float], digits: int = 4) -> float | None:
    value_list = list(values)
    return round(mean(value_list), digits) if value_list else None
