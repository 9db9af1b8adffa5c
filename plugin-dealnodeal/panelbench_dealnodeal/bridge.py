"""The text interface and the metrics of a game that upstream's `Dialog` drives through `adapter`."""

from collections.abc import Sequence
from typing import Any

from panelbench import Bridge, Case, Metrics, Table
from panelbench_dealnodeal.driver import SEATS, choose_first_speaker
from panelbench_dealnodeal.negotiator import Negotiator
from panelbench_dealnodeal.parsing import NO_DEAL, parse_selection, parse_turn
from panelbench_dealnodeal.scoring import build_episode_metrics


class DialogBridge(Bridge):
    def __init__(self, table: Table, panel_id: str, case: Case, seed: int) -> None:
        super().__init__(table, panel_id, case, seed)
        self._negotiators = [Negotiator(case.data["counts"], values) for values in case.data["values"]]
        self._first_seat = choose_first_speaker(case.sha256, seed)
        self._selections: list[dict[str, Any]] = []

    def start_game(self) -> dict[str, Any]:
        contexts = [
            [str(number) for pair in zip(self.case.data["counts"], values, strict=True) for number in pair]
            for values in self.case.data["values"]
        ]
        start_event = {"first_speaker": self._first_seat, "contexts": contexts}
        self.table.log("start", **start_event)
        return start_event

    async def request_turn(self, seat: int, max_words: int) -> list[str]:
        reply = await self.table.ask(SEATS[seat], self._negotiators[seat].build_turn_request())
        tokens = parse_turn(reply.content, max_words)
        self.table.log("turn", seat=seat, tokens=" ".join(tokens))
        self._negotiators[seat].add_own_turn(tokens)
        return tokens

    def deliver_turn(self, seat: int, tokens: Sequence[str]) -> None:
        self._negotiators[seat].add_partner_turn(tokens)

    async def request_selection(self, seat: int) -> list[str]:
        reply = await self.table.ask(SEATS[seat], self._negotiators[seat].build_selection_request())
        choice = parse_selection(reply.content, self.case.data["counts"])
        self._selections.append({"seat": seat, "choice": list(choice or NO_DEAL), "invalid": choice is None})
        self.table.log("selection", **self._selections[-1])
        return list(choice or NO_DEAL)

    def build_metrics(self, result: Metrics) -> Metrics:
        turns = [
            {"seat": (self._first_seat + index) % 2, "tokens": " ".join(tokens)}
            for index, tokens in enumerate(result["conversation"])
        ]
        return build_episode_metrics(
            self.case.data["learner"], turns, self._selections, result["is_agreed"], result["rewards"]
        )
