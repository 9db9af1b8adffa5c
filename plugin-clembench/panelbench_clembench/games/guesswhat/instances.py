"""Builds case data from the official instances of Guess What."""

from panelbench import ReadSource
from panelbench_clembench.instances import Json

_BANNED_QUESTIONS = {
    "the word's letters": "letter_based_pattern",
    "a quoted word": "direct_guess_pattern",
    "the word's length": "length_question_pattern",
    "the word's syllables": "syllable_question_pattern",
    "the word's part of speech": "pos_question_pattern",
}


def convert_instance(read_source: ReadSource, experiment: Json, instance: Json) -> Json:
    return {
        "target": instance["target_word"],
        "candidates": instance["candidate_list"],
        "max_turns": experiment["max_turns"],
        "guesser_prompt": experiment["guesser_initial_prompt"],
        "answerer_prompt": experiment["answerer_initial_prompt"],
        "answers": experiment["answer_variations"],
        "banned": [[topic, experiment[name]] for topic, name in _BANNED_QUESTIONS.items()],
    }
