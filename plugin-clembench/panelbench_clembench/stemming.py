"""The Snowball English stemmer (Porter2), matching the output of NLTK's implementation.

Upstream uses NLTK, which takes half a second to import.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Set
from functools import lru_cache

from attrs import define

_MAX_CACHED_WORD_LENGTH = 40
_APOSTROPHES = str.maketrans("\u2018\u2019\u201b", "'''")

# A `y` that acts as a consonant is written `Y` while the word is stemmed.
_VOWEL, _CONSONANT = "[aeiouy]", "[^aeiouy]"
_CONSONANT_Y = re.compile(f"(^|{_VOWEL})y")
_REGION_PREFIX = re.compile(f"{_VOWEL}{_CONSONANT}")
_FIRST_REGION_PREFIX = re.compile(f"^(?:gener|commun|arsen)|{_VOWEL}{_CONSONANT}")
_SHORT_SYLLABLE = f"{_CONSONANT}{_VOWEL}[^aeiouywxY]"

_IRREGULAR_STEMS = {
    **{word: word for word in ("andes", "atlas", "bias", "cosmos", "howe", "news", "sky")},
    **{
        word + plural_suffix: word
        for word in ("canning", "earring", "herring", "inning", "outing")
        for plural_suffix in ("", "s")
    },
    **{word + ending: word for word in ("exceed", "proceed", "succeed") for ending in ("", "s", "ed", "ing")},
    **{f"{letter}ying": f"{letter}ie" for letter in "dlt"},
    **{word: word[:-1] for word in ("gently", "idly", "singly", "skis")},
    **{word: f"{word[:-1]}i" for word in ("early", "only", "ugly")},
    "skies": "sky",
}


class _SuffixTable:
    """A suffix table, built from a mapping of each replacement to its space-separated suffixes.

    In `tion|al`, the whole of `tional` must match, and only `al` is replaced.
    """

    def __init__(self, by_replacement: Mapping[str, str]) -> None:
        self.replacements = {
            suffix.replace("|", ""): (suffix.rpartition("|")[2], replacement)
            for replacement, suffixes in by_replacement.items()
            for suffix in suffixes.split()
        }

    def find_longest(self, text: str) -> str | None:
        return next((text[-size:] for size in range(7, 1, -1) if text[-size:] in self.replacements), None)


_STEP_2 = _SuffixTable(
    {
        "": "tion|al ent|li ful|li less|li ful|ness og|i li",
        "e": "enc|i anc|i abl|i",
        "al": "alism aliti alli",
        "ate": "ational ation ator",
        "ble": "biliti bli",
        "ive": "iveness iviti",
        "ize": "ization izer",
        "ous": "ousli ousness",
    }
)
_STEP_3 = _SuffixTable({"": "tion|al al|ize ative ful ness", "ate": "ational", "ic": "icate iciti ical"})
_STEP_4 = _SuffixTable({"": "able al ance ant ate ement ence ent er ible ic ion ism iti ive ize ment ous"})
_REQUIRED_PRECEDING_LETTERS = {"ogi": "l", "li": "cdeghkmnrt", "ion": "st"}


@define
class _Word:
    """A word being stemmed.

    `r1` and `r2` are the lengths of the algorithm's regions R1 and R2, which end with the word.
    """

    text: str
    r1: int
    r2: int

    def match_suffix(self, pattern: str) -> str:
        """Return the longest suffix that matches `pattern`, or "". `pattern` must match at most five letters."""
        match = re.search(rf"(?:{pattern})\Z", self.text[-6:])
        return match[0] if match else ""

    def has_vowel_before(self, suffix_length: int) -> bool:
        return re.search(_VOWEL, self.text[:-suffix_length]) is not None

    def replace(self, old: str, new: str = "") -> None:
        self.text = self.text.removesuffix(old) + new
        self.r1, self.r2 = (size - len(old) + len(new) if size >= len(old) else 0 for size in (self.r1, self.r2))

    def replace_suffix(self, suffixes: _SuffixTable, region_length: int) -> str | None:
        """Replace the longest matching suffix if it lies in the last `region_length` letters.

        Return the replacement or None.
        """
        suffix = suffixes.find_longest(self.text)
        if suffix is None or len(suffix) > (self.r2 if suffix == "ative" else region_length):
            return None
        if (
            suffix in _REQUIRED_PRECEDING_LETTERS
            and self.text[-len(suffix) - 1] not in _REQUIRED_PRECEDING_LETTERS[suffix]
        ):
            return None
        old, new = suffixes.replacements[suffix]
        self.replace(old, new)
        return new


def stem(word: str) -> str:
    return _cached_stem(word) if len(word) <= _MAX_CACHED_WORD_LENGTH else _stem(word)


def filter_by_stem(words: Iterable[str], stems: Set[str]) -> Iterator[str]:
    """Yield the `words` whose stem is in `stems`.

    A word starts with all but the last two letters of its stem, so a prefix test avoids stemming most words.
    """
    prefixes = tuple(target_stem[:-2] for target_stem in stems)
    return (word for word in words if _normalize_apostrophes(word.lower()).startswith(prefixes) and stem(word) in stems)


def _normalize_apostrophes(text: str) -> str:
    return text.translate(_APOSTROPHES).removeprefix("'")


def _stem(text: str) -> str:
    text = text.lower()
    if len(text) <= 2 or text in _IRREGULAR_STEMS:
        return _IRREGULAR_STEMS.get(text, text)
    text = _CONSONANT_Y.sub(r"\1Y", _normalize_apostrophes(text))
    r1_match = _FIRST_REGION_PREFIX.search(text)
    r2_match = r1_match and _REGION_PREFIX.search(text, r1_match.end())
    word = _Word(text, *(len(text) - match.end() if match else 0 for match in (r1_match, r2_match)))

    word.replace(word.match_suffix("'s'|'s|'"))
    _drop_plural(word)
    _drop_ed_or_ing(word)
    if word.match_suffix(f"(?s:.){_CONSONANT}[yY]"):
        word.replace(word.text[-1], "i")
    if word.replace_suffix(_STEP_2, word.r1) in ("ate", "ive"):
        word.r2 = word.r2 or 1  # Unlike Snowball, NLTK counts the new `e` as part of R2.
    word.replace_suffix(_STEP_3, word.r1)
    word.replace_suffix(_STEP_4, word.r2)
    if (word.r2 and word.match_suffix("e|ll")) or (
        word.r1 and word.match_suffix("(?s:...)e") and not word.match_suffix(f"{_SHORT_SYLLABLE}e")
    ):
        word.replace(word.text[-1])
    return word.text.replace("Y", "y")


_cached_stem = lru_cache(maxsize=20_000)(_stem)


def _drop_plural(word: _Word) -> None:
    match word.match_suffix("sses|ie[ds]|[us]?s"):
        case "sses":
            word.replace("es")
        case "ied" | "ies" as suffix:
            word.replace(suffix[1:] if len(word.text) > 4 else suffix[2:])
        case "s" if word.has_vowel_before(2):
            word.replace("s")


def _drop_ed_or_ing(word: _Word) -> None:
    suffix = word.match_suffix("(?:e?ed|ing)(?:ly)?")
    if suffix.startswith("eed"):
        if word.r1 >= len(suffix):
            word.replace(suffix, "ee")
    elif suffix and word.has_vowel_before(len(suffix)):
        word.replace(suffix)
        if word.match_suffix("at|bl|iz"):
            # Unlike Snowball, NLTK counts the new `e` as part of R1, and of R2 unless the word is short.
            in_r2 = len(word.text) > 4 or word.r1 > 1
            word.text, word.r1, word.r2 = f"{word.text}e", word.r1 + 1, word.r2 + in_r2
        elif word.match_suffix(r"([bdfgmnprt])\1"):
            word.replace(word.text[-1])
        elif not word.r1 and word.match_suffix(f"{_SHORT_SYLLABLE}|^{_VOWEL}{_CONSONANT}"):
            word.text += "e"
