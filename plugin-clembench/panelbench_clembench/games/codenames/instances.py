"""Builds case data from the official instances of Codenames."""

from functools import cache

from panelbench import ReadSource
from panelbench_clembench.games.codenames import TEMPLATES
from panelbench_clembench.games.codenames.wordnet import NOUNS, Nouns
from panelbench_clembench.instances import Json
from panelbench_clembench.prompts import load_prompt_texts

_TEXT_LOCATIONS = {
    "several_right": "223:38",
    "one_right": "226:37",
    "wrong": "236:34",
    "turn_over_for_clue_giver": "239:40",
    "turn_over_for_guesser": "242:38",
}
_load_nouns = cache(Nouns)


def convert_instance(read_source: ReadSource, experiment: Json, instance: Json) -> Json:
    nouns, templates = (
        _load_nouns(read_source(NOUNS)),
        {name: read_source(source).decode() for name, source in TEMPLATES.items()},
    )
    return {
        "experiment": experiment["name"],
        "variable": experiment["variable"],
        "words": instance["board"],
        "key": instance["assignments"],
        "forms": {word: nouns.list_forms(word) for word in instance["board"]},
        "opponent_words_a_turn": experiment["opponent difficulty"],
        "texts": templates | load_prompt_texts(read_source, "codenames/master.py", **_TEXT_LOCATIONS),
    }
