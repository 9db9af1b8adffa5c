"""Converts the scores of an episode that clemcore drives through `adapter` to the metrics of this plugin's scorers."""

from collections.abc import Mapping, Sequence
from math import isnan
from typing import Any

from panelbench import Bridge, Call, Case, Message, Metrics, NativeError, Replay, Reply, Table, Tool
from panelbench_clembench.clemscore import get_game_name
from panelbench_clembench.dialogue import PLAYED_BY_CLEMCORE, log_labelled_messages
from panelbench_clembench.games import GAMES, SINGLE_PANEL_GAMES
from panelbench_clembench.replays import replay_with_driver
from panelbench_clembench.scoring import NativeScores, add_leaderboard_score, convert_to_metrics


class _ClemcoreBridge(Bridge):
    def __init__(self, table: Table, panel_id: str, case: Case, seed: int) -> None:
        super().__init__(table, panel_id, case, seed)
        self._game = GAMES[get_game_name(panel_id)]
        self._calls: list[Call] = []
        table.log(PLAYED_BY_CLEMCORE)

    async def ask(self, seat: str, messages: Sequence[Message], tools: Sequence[Tool]) -> Reply:
        """Send `messages`, as clemcore's `OpenAIModel` built them, to `seat`.

        Their key `label` is logged, never sent.
        """
        labelled_messages = [message for message in messages if "label" in message]
        if labelled_messages and not self._calls:
            log_labelled_messages(self.table, labelled_messages)
        wire_messages = [Message(role=message["role"], content=message["content"]) for message in messages]
        reply = await self.table.ask(seat, wire_messages)
        self._calls.append(Call(str(len(self._calls)), seat, "learner", None, 0, tuple(wire_messages), (), reply))
        return reply

    def _replay_with_own_driver(self) -> Replay:
        """Replay the calls with this plugin's driver, which logs an event for each invalid move.

        Upstream does not count them.
        """
        return replay_with_driver(self._game, Replay(self.panel_id, self.case, self.seed, tuple(self._calls), ()))

    def _convert_scores(self, scores: Mapping[str, Any]) -> Metrics:
        turn_scores = scores["turn scores"] if self._game in SINGLE_PANEL_GAMES else {}
        turns = [_replace_nan(turn_scores[index]) for index in sorted(turn_scores, key=int)]
        return convert_to_metrics(NativeScores(_replace_nan(scores["episode scores"]), turns))


class SinglePanelBridge(_ClemcoreBridge):
    def build_metrics(self, result: Metrics) -> Metrics:
        if "error" in result:
            raise NativeError(result["error"])
        learner_seat = self.panel_id.split("/")[2]
        invalid_count = sum(move["seat"] == learner_seat for move in self._replay_with_own_driver().logged("invalid"))
        return {**self._convert_scores(result["scores"]), "learner_invalid_moves": invalid_count}


class LeaderboardBridge(_ClemcoreBridge):
    def build_metrics(self, result: Metrics) -> Metrics:
        """Return the episode's metrics.

        If upstream raises or does not terminate, use the scores of this plugin's driver, provided that `score` is 0.
        """
        replay = self._replay_with_own_driver()
        if "error" not in result:
            metrics = add_leaderboard_score(self._convert_scores(result["scores"]))
        elif replay.failure:
            raise NativeError(result["error"])
        else:
            metrics = add_leaderboard_score(convert_to_metrics(self._game.implementation.compute_native_scores(replay)))
            if metrics["score"]:
                raise NativeError(result["error"])
        return {**metrics, "learner_invalid_moves": len(replay.logged("invalid"))}


def _replace_nan(scores: Mapping[str, Any]) -> dict[str, Any]:
    return {name: None if isinstance(value, float) and isnan(value) else value for name, value in scores.items()}
