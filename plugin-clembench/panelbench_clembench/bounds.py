"""Computes lower and upper bounds on the clemscore of a run with unscored episodes."""

from collections.abc import Mapping, Sequence

from attrs import frozen

from panelbench import Score, mean
from panelbench_clembench.clemscore import get_game_name

MAX_ROUNDING_ERROR = 0.025
"""The maximum total error that clemcore's five rounding steps add to a clemscore."""


@frozen
class _GameProgress:
    """One game's episode counts so far.

    `played_count` excludes aborts, and `missing_count` counts the unscored episodes.
    """

    episode_count: int
    played_count: int
    score_sum: float
    missing_count: int

    def compute_played_fraction(self, extra_count: int) -> float:
        return (self.played_count + extra_count) / self.episode_count

    def compute_quality(self, extra_count: int, extra_score: float) -> float:
        return (self.score_sum + extra_count * extra_score) / (self.played_count + extra_count)


def compute_clemscore_bounds(episode_counts: Mapping[str, int], episode_scores: Sequence[Score]) -> tuple[float, float]:
    """Return the (lowest, highest) clemscore that completing the unscored episodes can give.

    `episode_counts` maps each game's name to its total number of episodes.
    """
    games = []
    for name, episode_count in episode_counts.items():
        game_metrics = [episode.metrics for episode in episode_scores if get_game_name(episode.panel) == name]
        main_scores = [metrics["main_score"] for metrics in game_metrics if metrics["played"]]
        games.append(
            _GameProgress(episode_count, len(main_scores), sum(main_scores), episode_count - len(game_metrics))
        )
    highest = _extrapolate_clemscore(games, [game.missing_count for game in games], 100)
    # A game with no played episode is either excluded from the mean quality, or adds a score of 0 to it.
    # The more episodes the game has, the less that one episode raises the played fraction, so sort by size.
    unplayed = sorted(
        (game_index for game_index, game in enumerate(games) if game.missing_count and not game.played_count),
        key=lambda game_index: -games[game_index].episode_count,
    )
    initial_zero_counts = (
        [int(game_index in unplayed[:count]) for game_index in range(len(games))] for count in range(len(unplayed) + 1)
    )
    lowest = min(_minimize_clemscore(games, zero_counts) for zero_counts in initial_zero_counts)
    return max(0, lowest - MAX_ROUNDING_ERROR), min(100, highest + MAX_ROUNDING_ERROR)


def _minimize_clemscore(games: Sequence[_GameProgress], zero_counts: list[int]) -> float:
    """Return the minimum clemscore, given that each missing episode either aborts or is played and scores 0.

    `zero_counts` holds each game's initial number of zero-score episodes, and is modified in place. Episodes are added
    greedily, in order of quality lost per unit of played fraction gained.
    """
    steps = [
        (
            (game.compute_quality(extra_count + 1, 0) - game.compute_quality(extra_count, 0)) * game.episode_count,
            game_index,
        )
        for game_index, game in enumerate(games)
        if game.played_count
        for extra_count in range(game.missing_count)
    ]
    lowest = _extrapolate_clemscore(games, zero_counts, 0)
    for _, game_index in sorted(steps):
        zero_counts[game_index] += 1
        lowest = min(lowest, _extrapolate_clemscore(games, zero_counts, 0))
    return lowest


def _extrapolate_clemscore(games: Sequence[_GameProgress], extra_counts: Sequence[int], extra_score: float) -> float:
    """Return the clemscore if `extra_counts[i]` missing episodes of game i score `extra_score` and the rest abort."""
    pairs = list(zip(games, extra_counts, strict=True))
    qualities = [
        game.compute_quality(extra_count, extra_score)
        for game, extra_count in pairs
        if game.played_count or extra_count
    ]
    return mean(game.compute_played_fraction(extra_count) for game, extra_count in pairs) * mean(qualities or [0])
