"""Supplies the seat assignment and the learner metrics for a match that upstream's engine drives through `adapter`."""

from collections.abc import Sequence
from typing import Any

from panelbench import Bridge, Case, Message, Metrics, NativeError, Reply, Table, Tool
from panelbench_barterbench import generator
from panelbench_barterbench.parsing import PASS_TURN, Move, parse_move
from panelbench_barterbench.scoring import add_learner_metrics
from panelbench_barterbench.seating import ANCHOR, LEARNER, assign_seats, format_seat_name

_GENERATOR_OPTIONS = {
    "num_agents": generator.TRADER_COUNT,
    "num_items": generator.ITEM_COUNT,
    "max_rounds": generator.ROUND_COUNT,
    "num_scarce": generator.SCARCE_ITEM_COUNT,
    "scarcity_ratio": generator.SCARCITY_RATIO,
    "theme": "mixed",
}


class EngineBridge(Bridge):
    def __init__(self, table: Table, panel_id: str, case: Case, seed: int) -> None:
        super().__init__(table, panel_id, case, seed)
        self._replies: list[Reply] = []

    def start_match(self) -> dict[str, Any]:
        assignment, data = assign_seats(self.case, self.seed), self.case.data
        self.table.log("start", **assignment._asdict())
        is_generated = "generator_seed" in data
        return {
            "learner": LEARNER,
            "anchor": ANCHOR,
            "trader_count": len(assignment.models),
            "learner_seats": {trader: format_seat_name(trader) for trader in assignment.learners},
            "source_seed": assignment.source_seed,
            "engine_seed": assignment.engine_seed,
            "generator_options": _GENERATOR_OPTIONS | {"seed": data["generator_seed"]} if is_generated else None,
        }

    async def ask(self, seat: str, messages: Sequence[Message], tools: Sequence[Tool]) -> Reply:
        self._replies.append(await super().ask(seat, messages, tools))
        return self._replies[-1]

    def build_metrics(self, result: Metrics) -> Metrics:
        moves = list(map(self._parse_reply, self._replies))
        return add_learner_metrics(result["metrics"], result["match_score"], result["history"], moves)

    def _parse_reply(self, reply: Reply) -> Move:
        """Used only to count unparsed replies. Upstream decides whether a reply ends the match."""
        try:
            return parse_move(reply, self.case.data["wording"])
        except NativeError:
            return Move(PASS_TURN, {}, "", is_parsed=False)
