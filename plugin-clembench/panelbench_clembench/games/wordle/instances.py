"""Builds case data from the official instances of the three Wordles."""

from panelbench import ReadSource
from panelbench_clembench.instances import Json


def convert_instance(read_source: ReadSource, experiment: Json, instance: Json) -> Json:
    keywords, limits = experiment["lang_keywords"], experiment["common_config"]
    error_texts = keywords["error_prompt_text"]
    reminder = (
        f"{error_texts['INVALID_FORMAT']}\n{keywords['explanation_lang']} {keywords['explanataion_details_lang']}"
    )
    return {
        "target": instance["target_word"].strip().lower(),
        "clue": instance["target_word_clue"].strip() if experiment["use_clue"] else None,
        "max_guesses": limits["n_turns"],
        "max_retries": limits["max_retry_per_error"]["NOT_VALID_WORD_FOR_GAME"],
        "guesser_prompt": experiment["guesser_prompt"],
        "critic_prompt": experiment["guesser_critic_prompt"] if experiment["use_critic"] else None,
        "guesser_reminder": f"{reminder}\n{keywords['guess_lang']} {keywords['guess_word_lang']}",
        "critic_reminder": f"{reminder}\n{keywords['agreement_lang']} {keywords['agreement_word_lang']}",
        "unknown_word": f"{error_texts['NOT_VALID_WORD_FOR_GAME']} {error_texts['RETRY']}",
    }
