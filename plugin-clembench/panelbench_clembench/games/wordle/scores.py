"""Upstream's episode scores for the three Wordles."""

from panelbench import Replay
from panelbench_clembench.games.wordle.rules import UNKNOWN_WORD
from panelbench_clembench.instances import Json
from panelbench_clembench.scoring import NativeScores, ScoreMap, build_outcome_scores, compute_request_scores

_SCORES_WITHOUT_CLUE = (100, 100, 100, 50, 30, 20)


def compute_winning_score(data: Json, guess_count: int) -> float:
    return _SCORES_WITHOUT_CLUE[guess_count - 1] if data["clue"] is None else round(100 / guess_count, 2)


def compute_native_scores(replay: Replay) -> NativeScores:
    data, result = replay.case.data, replay.logged("end")[0]["result"]
    aborted, won = result == "aborted", result == "won"
    guesses = [guess["word"] for guess in replay.logged("guess")]
    violated_count = sum(fault["rule"] != UNKNOWN_WORD for fault in replay.logged("invalid"))
    episode = {
        **build_outcome_scores(aborted=aborted, won=won),
        **compute_request_scores(len(replay.calls), violated_count),
        "Main Score": None if aborted else compute_winning_score(data, len(guesses)) if won else 0,
        "Guess Repetitions": None if aborted else len(guesses) - len(set(guesses)),
    }
    return NativeScores(episode if data["critic_prompt"] is None else {**episode, **_compute_critic_scores(replay)})


def _compute_critic_scores(replay: Replay) -> ScoreMap:
    """Return how often the guesser kept or changed its proposal, by the critic's opinion, over complete rounds."""
    rounds = list(zip(*map(replay.logged, ("proposal", "opinion", "guess")), strict=False))
    scores = {}
    for name, agrees in ("Agreement", True), ("Disagreement", False):
        repetition_flags = [
            proposal["word"] == guess["word"] for proposal, opinion, guess in rounds if opinion["agrees"] == agrees
        ]
        for response, value in ("Repetition", True), ("Non-Repetition", False):
            ratio = round(repetition_flags.count(value) / len(repetition_flags), 2) if repetition_flags else 0
            scores[f"{response}-Guesser-On-Critic-{name}"] = ratio if rounds else None
    return scores
