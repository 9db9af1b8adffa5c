"""Classifies the outcome and invalid moves of an episode of Taboo."""

from panelbench import InvalidMove, Outcome, Reason, Reasons, Replay
from panelbench_clembench.faults import quote_text
from panelbench_clembench.games.taboo import GUESSER
from panelbench_clembench.games.taboo.rules import CLUE, GUESS


def _list_invalid_moves(replay: Replay) -> list[InvalidMove]:
    """Return at most one move, because both kinds of fault end the episode."""
    event = next((event for event in replay.events if event.kind == "invalid"), None)
    if event is None:
        return []
    fault, clue, call_index = event.data, replay.logged("clue")[-1], event.calls - 1
    if clue["forbidden"] is not None:
        text = f"The clue's word {quote_text(clue['forbidden'])} has the stem of the target or of a related word."
        return [InvalidMove("forbidden_word", text, call_index)]
    tag, reply_event = (GUESS, replay.logged("guess")[-1]) if fault["seat"] == GUESSER else (CLUE, clue)
    return [
        InvalidMove(
            "format",
            f"The {fault['seat']}'s reply {quote_text(reply_event['text'])} does not start with {tag}",
            call_index,
        )
    ]


def _classify_outcome(replay: Replay) -> Outcome:
    guesses, target = replay.logged("guess"), replay.case.data["target"]
    for move in _list_invalid_moves(replay):
        return Outcome(move.reason, move.text, replay.calls[move.call].seat)
    if replay.logged("end")[0]["result"] == "won":
        if len(guesses) == 1:
            return Outcome("first_guess", "The first guess was right.")
        return Outcome("later_guess", f"Guess {len(guesses)} was right, which scores 100 ÷ {len(guesses)}.")
    for guess in guesses:
        if guess["word"].strip() == target:
            text = "but the benchmark removes punctuation after trimming, and the space that is left makes it wrong"
            return Outcome("stray_space", f"{quote_text(guess['text'])} has the right word, {text}.", GUESSER)
    return Outcome("not_guessed", f"None of the {len(guesses)} guesses was exactly the target.")


REASONS = Reasons(
    endings={
        "first_guess": Reason("won", "guessed at the first try"),
        "later_guess": Reason("partial", "guessed at a later try"),
        "not_guessed": Reason("lost", "no guess was right"),
        "stray_space": Reason("lost", "the right word, with a space beside its punctuation"),
        "forbidden_word": Reason("lost", "a clue used a forbidden word"),
        "format": Reason("aborted", "a reply did not start with its tag"),
    },
    outcome=_classify_outcome,
    faults={"format": "a reply that does not start with its tag", "forbidden_word": "a clue with a forbidden word"},
    invalid_moves=_list_invalid_moves,
)
