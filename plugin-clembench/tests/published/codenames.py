"""Replays the opponent's recorded picks in the published Codenames episodes, and explains one known difference."""

from panelbench_clembench.games.codenames import rules

TRAILING_NEWLINE_CAUSE = (
    "a line break after the clue giver's reply made a third line, so upstream counted no stripped words"
)
EXPECTED_DIFFERENCE_COUNTS = {frozenset([TRAILING_NEWLINE_CAUSE]): 1}


class RecordedRandom:
    """Replaces `Random` with an episode's recorded opponent picks: upstream used one generator for a whole run."""

    def __init__(self, picks):
        self._picks = iter(picks)

    def sample(self, words, count):
        return [next(self._picks) for _ in range(count)]


def prepare_case(case, episode, monkeypatch):
    monkeypatch.setattr(rules, "Random", lambda seed: RecordedRandom(episode["opponent_picks"]))
    return case


def explain_difference(episode, difference):
    return (
        TRAILING_NEWLINE_CAUSE
        if "Cluegiver strip words" in difference and episode["replies"][0][-1].endswith("\n")
        else None
    )
