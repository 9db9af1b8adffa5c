"""Explains why a stored episode got its score. An episode is one play of a game."""

from typing import NamedTuple

from attrs import frozen

from panelbench_core.catalog import Catalog
from panelbench_core.errors import to_failure
from panelbench_core.spec.reasons import Verdict
from panelbench_core.spec.seat import Role
from panelbench_core.store.explanation import Explanation, ReasonLists, Symptom
from panelbench_core.store.reader import Store
from panelbench_core.store.records import GameRecord


@frozen
class EndingReason:
    """One reason for an episode of `game` to end. `fault` is the role at fault, if any."""

    game: str
    reason: str
    about: str
    verdict: Verdict
    fault: Role | None


@frozen
class InvalidMoveReason:
    """One reason for a move in `game` to be invalid. `fault` is the role that made the move."""

    game: str
    reason: str
    about: str
    fault: Role


class InvalidMoveCount(NamedTuple):
    reason: InvalidMoveReason
    symptom: Symptom | None
    move_count: int


@frozen
class EpisodeExplanation:
    """An episode's ending, the plugin's sentence about it, and its invalid moves."""

    ending: EndingReason
    text: str
    invalid_moves: list[InvalidMoveCount]


class Explainer:
    """Reads the explanation stored with a score or, if there is none, derives it from the replay with the plugin.

    `catalog` defaults to the installed plugins. `errors` has, by game name, the first exception that a plugin raised.
    """

    def __init__(self, store: Store, catalog: Catalog | None = None) -> None:
        self._store = store
        self._catalog = catalog
        self._stored_reason_lists = store.reason_lists
        self._panels = {panel.id: panel for panel in store.identity.panels}
        self.errors: dict[str, str] = {}

    def get_game_name(self, episode: GameRecord) -> str:
        return str(self._panels[episode.panel].declaration["game"]["name"])

    def explain(self, episode: GameRecord) -> EpisodeExplanation | None:
        """Return the explanation of `episode`, or None unless it is scored and its plugin gives reasons."""
        if episode.status != "scored":
            return None
        game, get_role = self.get_game_name(episode), self._panels[episode.panel].get_role
        if not (result := self._read_explanation(episode, game) or self._explain_replay(episode, game)):
            return None
        explanation, reason_lists = result
        outcome = explanation.outcome
        reason, role = reason_lists.endings[outcome.reason], get_role(outcome.seat) if outcome.seat else None
        invalid_moves = [
            InvalidMoveCount(InvalidMoveReason(game, code, reason_lists.faults[code], get_role(seat)), symptom, count)
            for code, seat, symptom, count in explanation.invalid_moves
        ]
        ending = EndingReason(game, outcome.reason, reason.about, reason.verdict, role)
        return EpisodeExplanation(ending, outcome.text, invalid_moves)

    def _read_explanation(self, episode: GameRecord, game: str) -> tuple[Explanation, ReasonLists] | None:
        reason_lists = self._stored_reason_lists.get(game)
        if not (reason_lists and (explanation := self._store.read_explanation(episode.number))):
            return None
        # A plugin that was upgraded during the run may have renamed its codes.
        has_known_codes = explanation.outcome.reason in reason_lists.endings and all(
            count.reason in reason_lists.faults for count in explanation.invalid_moves
        )
        return (explanation, reason_lists) if has_known_codes else None

    def _explain_replay(self, episode: GameRecord, game: str) -> tuple[Explanation, ReasonLists] | None:
        self._catalog = self._catalog or Catalog.installed()
        scorer = self._catalog.scorers.get(game)
        if not (scorer and scorer.reasons and (replay := self._store.read_replay(episode.number))):
            return None
        try:
            return Explanation.from_replay(scorer.reasons, replay), ReasonLists.from_reasons(scorer.reasons)
        except (Exception, SystemExit) as error:
            self.errors.setdefault(game, to_failure(error).message)
            return None
