"""Taboo and Deal or No Deal compare words by the stems that NLTK gives."""

import json
from itertools import product

from hypothesis import given
from hypothesis import strategies as st
from nltk.stem.snowball import EnglishStemmer

from panelbench_clembench.games.codenames.wordnet import NOUNS
from panelbench_clembench.stemming import filter_by_stem, stem

NLTK_STEMMER = EnglishStemmer()
SUFFIXES = sorted(
    {suffix for name, value in vars(EnglishStemmer).items() if name.endswith("_suffixes") for suffix in value}
    | {"", "y", "ly", "at", "bl", "iz", "ally", "ity", "ll", "\u2019s"}
)
PREFIXES = ["", "a", "y", "'", "t", "ab", "sk", "hop", "hopp", "tax", "say", "yy", "gener", "commun", "arsen", "catal"]


def find_mismatches(words):
    stems = {word: NLTK_STEMMER.stem(word) for word in words}
    assert len(stems) > 0
    return [
        word for word, expected in stems.items() if stem(word) != expected or not [*filter_by_stem([word], {expected})]
    ]


def test_any_two_suffixes_are_stemmed_as_by_nltk():
    assert not find_mismatches(map("".join, product(PREFIXES, SUFFIXES, SUFFIXES)))


def test_english_words_are_stemmed_as_by_nltk(read_source):
    nouns = json.loads(read_source(NOUNS))
    irregular = vars(EnglishStemmer)["_EnglishStemmer__special_words"]
    assert not find_mismatches([*nouns["lemmas"][::10], *nouns["exceptions"], *irregular])


@given(st.lists(st.text(max_size=3) | st.sampled_from(PREFIXES + SUFFIXES)).map("".join))
def test_any_text_is_stemmed_as_by_nltk(text):
    assert not find_mismatches([text])
