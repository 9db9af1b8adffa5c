"""Classifies the outcome and invalid moves of an episode of Codenames."""

from panelbench import Outcome, Reason, Replay
from panelbench_clembench.faults import build_aborting_reasons, quote_text
from panelbench_clembench.games.codenames import GUESSER, TEAM

_FAULTS = {
    "extra_lines": (
        "a reply with too many lines",
        "The reply {reply} has too many lines: a clue takes two, and guesses take one.",
    ),
    "missing_tag": (
        "a reply without its tags",
        "The reply {reply} lacks a line with a required tag: “CLUE: ” and “TARGETS: ”, or “GUESS: ”.",
    ),
    "clue_not_one_word": ("a clue of more than one word", "The clue {word} is more than one word."),
    "clue_on_board": (
        "a clue that is a word on the board, or its singular or plural",
        "The clue {word} is a word on the board, or the singular or plural of one.",
    ),
    "too_many_guesses": (
        "more guesses than the clue has targets",
        "The reply {reply} has more guesses than the clue allows.",
    ),
    "guessed_the_clue": ("a guess that is the clue itself", "The guess {word} is the clue itself."),
    "word_not_on_board": ("a target or guess that is not on the board", "The word {word} is not on the board."),
    "word_already_revealed": ("a target or guess that was already revealed", "The word {word} was already revealed."),
    "word_listed_twice": ("a target or guess that is listed twice", "The word {word} is listed twice."),
}
_ENDINGS = {
    "all_found": Reason("won", "every team word was found"),
    "assassin": Reason("lost", "the guesser picked an assassin"),
    "opponent_won": Reason("lost", "the opponent's words were all revealed first"),
}


def _classify_outcome(replay: Replay) -> Outcome:
    result, team_words = replay.logged("end")[0]["result"], replay.case.data["key"][TEAM]
    round_count = len(replay.logged("clue"))
    revealed = [word for event in replay.logged("revealed") for word in event["words"]]
    if result == "won":
        return Outcome("all_found", f"All {len(team_words)} team words were found by round {round_count}.")
    if result == "assassin":
        return Outcome(
            "assassin", f"In round {round_count} the guesser picked the assassin {quote_text(revealed[-1])}.", GUESSER
        )
    progress_text = f"{sum(word in team_words for word in revealed)} of {len(team_words)} team words"
    return Outcome(
        "opponent_won", f"The opponent's last word was revealed in round {round_count}, with {progress_text} found."
    )


REASONS = build_aborting_reasons(_FAULTS, _ENDINGS, _classify_outcome)
