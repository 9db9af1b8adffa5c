"""Classifies the outcome and invalid moves of an episode of Guess What."""

from panelbench import Outcome, Reason, Replay
from panelbench_clembench.faults import build_aborting_reasons, quote_text
from panelbench_clembench.games.guesswhat import GUESSER
from panelbench_clembench.games.guesswhat.rules import BANNED_QUESTION, compute_speed, count_turns

_FAULTS = {
    "missing_tag": (
        "a reply that is neither a question nor a guess",
        "The guesser's reply {reply} starts with neither “QUESTION:” nor “GUESS:”.",
    ),
    "not_one_question": (
        "a second question, or text after the question mark",
        "The guesser's reply {reply} has a second question, or goes on after the question mark.",
    ),
    BANNED_QUESTION: (
        "a question about the word's form",
        "The guesser's reply {reply} asks about {topic}, which is not allowed.",
    ),
    "guess_not_one_word": ("a guess of more than one word", "The guesser's reply {reply} guesses more than one word."),
    "not_yes_or_no": (
        "an answer that is not one of the accepted forms of yes and no",
        "The answerer's reply {reply} is not exactly “ANSWER:” and yes, no, Yes, No, “Yes.” or “No.”.",
    ),
}
_ENDINGS = {
    "guessed": Reason("won", "guessed within five turns"),
    "guessed_slowly": Reason("partial", "guessed in the sixth or seventh turn"),
    "guessed_too_late": Reason("lost", "guessed in the last turn, which scores nothing"),
    "wrong_guess": Reason("lost", "the guess was wrong"),
    "no_guess": Reason("lost", "the turns ran out before a guess"),
}


def _classify_outcome(replay: Replay) -> Outcome:
    turns, guesses = count_turns(replay), replay.logged("guess")
    if not guesses:
        return Outcome("no_guess", f"The guesser spent all {turns} turns on questions.", GUESSER)
    if replay.logged("end")[0]["result"] == "lost":
        return Outcome(
            "wrong_guess", f"The guess {quote_text(guesses[0]['word'])} in turn {turns} is not exactly the target."
        )
    score = compute_speed(replay)
    reason = "guessed" if score == 100 else "guessed_slowly" if score else "guessed_too_late"
    return Outcome(reason, f"The guess in turn {turns} was right, which scores {score:.4g}.")


REASONS = build_aborting_reasons(_FAULTS, _ENDINGS, _classify_outcome)
