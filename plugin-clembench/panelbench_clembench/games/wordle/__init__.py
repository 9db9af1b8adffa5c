"""Wordle: guess a word of five letters from coloured feedback. The games with a clue and a critic share this code."""

from panelbench_clembench.instances import parse_json
from panelbench_clembench.sources import Lexicon, declare_pinned_file

GUESSER, CRITIC, HOST = "guesser", "critic", "host"

BASE_INSTANCES_FILE = declare_pinned_file(
    "wordle/in/instances.json", "89ee8fab91f7bf8bb73fb1223b76b0b456f381abddde63609115870207fa91a5"
)
VOCABULARY: Lexicon[dict[str, None]] = Lexicon(
    BASE_INSTANCES_FILE,
    lambda content: dict.fromkeys(parse_json(content)["experiments"][0]["lang_keywords"]["official_words_list"]),
)
"""The valid guesses, in file order. Every experiment of the three variants has this same list."""
