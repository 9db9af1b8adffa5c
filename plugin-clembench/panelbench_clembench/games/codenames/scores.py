"""Upstream's episode scores for Codenames."""

from collections.abc import Sequence
from statistics import mean

from attrs import frozen

from panelbench import Replay
from panelbench_clembench.games.codenames import CLUE_GIVER, GUESSER, TEAM
from panelbench_clembench.scoring import (
    NativeScores,
    build_outcome_scores,
    compute_harmonic_mean,
    compute_request_scores,
)

TRACE_NAMES = {
    "Episode Recall": "Episode_Scores.RECALL",
    "Episode Negative Recall": "Episode_Scores.NEGATIVE_RECALL",
    "Efficiency": "Episode_Scores.EFFICIENCY",
}
_DECIMAL_DIGITS = 3
_EFFICIENT_GUESSES_PER_TURN = 2


@frozen
class Round:
    """One round's words. If the round was aborted, the fields of its remaining steps are empty."""

    targets: Sequence[str]
    guesses: Sequence[str]
    revealed: Sequence[str]


def compute_native_scores(replay: Replay) -> NativeScores:
    data, result, rounds = replay.case.data, replay.logged("end")[0]["result"], _list_rounds(replay)
    aborted, won, team_words = result == "aborted", result == "won", set(data["key"][TEAM])

    round_scores, hidden_team_words = [], set(team_words)
    for game_round in rounds:
        round_scores.append(_score_round(game_round, hidden_team_words))
        hidden_team_words.difference_update(game_round.revealed)
    mistake_count = sum(word not in team_words for game_round in rounds for word in game_round.revealed)
    # Upstream increments the round counter before it detects that the guesser's reply ended the episode.
    turn_count = len(rounds) + (replay.calls[-1].seat == GUESSER)
    guesses_per_turn = sum(len(game_round.guesses) for game_round in rounds) / turn_count

    numeric_scores = {
        **build_outcome_scores(aborted=aborted, won=won),
        **compute_request_scores(len(replay.calls), int(aborted)),
        # `statistics.mean` is exact, like upstream's; a floating-point sum would round some ties differently.
        **{
            f"Average {name}": mean(round(scores[name], _DECIMAL_DIGITS) for scores in round_scores)
            for name in round_scores[0]
        },
        "Cluegiver strip words": _count_padded_items(replay, CLUE_GIVER),
        "Guesser strip words": _count_padded_items(replay, GUESSER),
        "Game ended through assassin": int(result == "assassin"),
        "Episode Recall": (len(team_words) - len(hidden_team_words)) / len(team_words),
        "Episode Negative Recall": 1 - mistake_count / (len(data["words"]) - len(team_words)),
        "Number of turns": turn_count,
        "Efficiency": min(guesses_per_turn / _EFFICIENT_GUESSES_PER_TURN, 1),
    }
    return NativeScores(
        {
            "experiment name": data["experiment"],
            "experiment variable": data["variable"],
            **{name: round(value, _DECIMAL_DIGITS) for name, value in numeric_scores.items()},
            "Main Score": None if aborted else 100 * won,
        }
    )


def _list_rounds(replay: Replay) -> list[Round]:
    round_count = sum(call.seat == CLUE_GIVER for call in replay.calls)
    columns = [
        [event[field] for event in replay.logged(kind)] + [[]]
        for kind, field in [("clue", "targets"), ("guesses", "words"), ("revealed", "words")]
    ]
    return [Round(*(column[index] for column in columns)) for index in range(round_count)]


def _score_round(game_round: Round, hidden_team_words: set[str]) -> dict[str, float]:
    return {
        "Cluegiver Number of Targets": len(game_round.targets),
        "Guesser Number of Guesses": len(game_round.guesses),
        "Guesser Number of Revealed Words": len(game_round.revealed),
        "Guesser Number of Unrevealed Guesses": len(game_round.guesses) - len(game_round.revealed),
        **_compute_retrieval_scores("Cluegiver Team", game_round.targets, hidden_team_words),
        **_compute_retrieval_scores("Guesser Target", game_round.revealed, set(game_round.targets)),
        **_compute_retrieval_scores("Guesser Team", game_round.revealed, hidden_team_words),
    }


def _compute_retrieval_scores(name: str, retrieved: Sequence[str], relevant: set[str]) -> dict[str, float]:
    hit_count = len(relevant.intersection(retrieved))
    precision, recall = (hit_count / len(retrieved), hit_count / len(relevant)) if hit_count else (0, 0)
    return {
        f"{name} Precision": precision,
        f"{name} Recall": recall,
        f"{name} F1": compute_harmonic_mean(precision, recall),
    }


def _count_padded_items(replay: Replay, seat: str) -> int:
    return sum(event["items"] for event in replay.logged("padded") if event["seat"] == seat)
