"""Classifies the outcome and invalid moves of an episode of Wordle."""

from panelbench import Outcome, Reason, Reasons, Replay
from panelbench_clembench.faults import build_invalid_move_lister, build_reasons
from panelbench_clembench.games.wordle import GUESSER
from panelbench_clembench.games.wordle.rules import UNKNOWN_WORD
from panelbench_clembench.games.wordle.scores import compute_winning_score

_FAULTS = {
    "no_explanation": (
        "a reply that does not start with its explanation",
        "The {seat}'s reply {reply} does not start with “explanation:”.",
    ),
    "no_answer": (
        "no line with the answer after the explanation",
        "The {seat}'s reply has no {word} after its first line.",
    ),
    "several_answers": (
        "more than one line with an answer",
        "The {seat}'s reply has {word} on more than one line after the first.",
    ),
    "not_five_letters": ("a guess that is not five letters", "The guess {word} is not five letters and nothing else."),
    UNKNOWN_WORD: ("a guess that is not in the vocabulary", "The guess {word} is not in the game's vocabulary."),
}
_FAULTS_WITH_A_CRITIC = _FAULTS | {
    "not_yes_or_no": (
        "an agreement that is not a plain yes or no",
        "The critic's agreement {word} is not a plain yes or no.",
    ),
}
_ENDINGS = {
    "solved": Reason("won", "solved soon enough for the full score"),
    "solved_slowly": Reason("partial", "solved, but with too many guesses for the full score"),
    "not_solved": Reason("lost", "no guess was right"),
    "too_many_unknown_words": Reason("aborted", "too many guesses in a row were not in the vocabulary"),
}


def _classify_outcome(replay: Replay) -> Outcome:
    data, result, guess_count = replay.case.data, replay.logged("end")[0]["result"], len(replay.logged("guess"))
    if result == "aborted":
        last_move = build_invalid_move_lister(_FAULTS_WITH_A_CRITIC)(replay)[-1]
        if last_move.reason == UNKNOWN_WORD:
            text = f"{data['max_retries'] + 1} guesses in a row were not in the game's vocabulary."
            return Outcome("too_many_unknown_words", text, GUESSER)
        return Outcome(last_move.reason, last_move.text, replay.calls[last_move.call].seat)
    if result == "won":
        score = compute_winning_score(data, guess_count)
        text = f"Guess {guess_count} was right, which scores {score:g}."
        return Outcome("solved" if score == 100 else "solved_slowly", text)
    if any(proposal["word"] == data["target"] for proposal in replay.logged("proposal")):
        text = "The guesser proposed the right word, but changed it after hearing the critic."
        return Outcome("gave_up_the_word", text, GUESSER)
    return Outcome("not_solved", f"None of the {guess_count} guesses was the target.")


def build_wordle_reasons(*, with_critic: bool) -> Reasons:
    faults, endings = _FAULTS_WITH_A_CRITIC if with_critic else _FAULTS, dict(_ENDINGS)
    if with_critic:
        endings["gave_up_the_word"] = Reason("lost", "the right word was proposed, then changed")
    endings |= {
        rule: Reason("aborted", description) for rule, (description, _) in faults.items() if rule != UNKNOWN_WORD
    }
    return build_reasons(faults, endings, _classify_outcome)


REASONS = build_wordle_reasons(with_critic=False)
