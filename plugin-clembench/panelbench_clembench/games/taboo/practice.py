"""Practice words for Taboo."""

from typing import Any

_WORDS = (
    ("lighthouse", "beam", "coast", "ship"),
    ("umbrella", "rain", "wet", "handle"),
    ("violin", "string", "bow", "orchestra"),
    ("glacier", "ice", "mountain", "melt"),
    ("library", "book", "borrow", "shelf"),
    ("honey", "bee", "sweet", "hive"),
    ("passport", "travel", "border", "document"),
    ("volcano", "lava", "erupt", "crater"),
    ("whisper", "quiet", "voice", "secret"),
    ("compass", "north", "needle", "direction"),
    ("harvest", "crop", "autumn", "farmer"),
    ("patience", "wait", "calm", "virtue"),
)
_STOPWORDS = "a an and are as at be by for from in is it not of on or that the this to what when with you"

_DESCRIBER_PROMPT = """\
Get your teammate to say this word within $N$ guesses:

$TARGET_WORD$

You both lose at once if a clue contains any form of that word, or of these:

$REL_WORD$

Each message of yours must begin with "CLUE:", followed by one brief clue. After a wrong guess you will see it, \
and can give another clue."""

_GUESSER_PROMPT = """\
Your teammate has a secret word and will send you clues to it. You have $N$ guesses, one after each clue.
Each message of yours must be "GUESS:" followed by a single word. Here comes the first clue."""


def generate_instance(index: int) -> dict[str, Any]:
    target, *related = _WORDS[index]
    return {
        "describer_prompt": _DESCRIBER_PROMPT,
        "guesser_prompt": _GUESSER_PROMPT,
        "max_turns": 3,
        "target": target,
        "related": related,
        "stopwords": _STOPWORDS.split(),
    }
