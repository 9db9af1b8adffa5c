"""Finds the inflected forms of a noun, by the rules of NLTK's WordNet lemmatiser."""

import json
from collections import defaultdict
from collections.abc import Sequence
from io import BytesIO

from panelbench import Source
from panelbench_clembench.sources import NLTK_DATA

_ARCHIVE = Source(
    path="nltk_data/packages/corpora/wordnet.zip",
    url=f"{NLTK_DATA}/packages/corpora/wordnet.zip",
    sha256="cbda5ea6eef7f36a97a43d4a75f85e07fccbb4f23657d27b4ccbc93e2646ab59",
    licence="WordNet 3.0 licence",
    credit="Princeton University",
)
_SINGULAR_ENDINGS = {
    "s": "",
    "ses": "s",
    "ves": "f",
    "xes": "x",
    "zes": "z",
    "ches": "ch",
    "shes": "sh",
    "men": "man",
    "ies": "y",
}


def extract_nouns(files: Sequence[bytes]) -> bytes:
    """Return JSON with the noun lemmas and irregular plurals of the WordNet archive `files[0]`."""
    from zipfile import ZipFile

    with ZipFile(BytesIO(files[0])) as archive:
        index_lines, exception_lines = (
            archive.read(f"wordnet/{name}").decode().splitlines() for name in ("index.noun", "noun.exc")
        )
    nouns = {
        "lemmas": [line.split()[0] for line in index_lines if not line.startswith(" ")],
        "exceptions": {plural: singulars for plural, *singulars in map(str.split, exception_lines)},
    }
    return json.dumps(nouns, sort_keys=True, indent=0).encode()


NOUNS = Source(
    path="nltk_data/wordnet-nouns.json",
    sha256="fc254e51c0e18ef198297150897d479b7417ff4d97488d36be4692766c45f98c",
    licence=_ARCHIVE.licence,
    credit=_ARCHIVE.credit,
    derived_from=(_ARCHIVE,),
    derive=extract_nouns,
)


class Nouns:
    def __init__(self, nouns_json: bytes) -> None:
        nouns = json.loads(nouns_json)
        self._lemmas = frozenset(nouns["lemmas"])
        self._irregular_singulars: dict[str, list[str]] = nouns["exceptions"]
        self._irregular_plurals: defaultdict[str, list[str]] = defaultdict(list)
        for plural, singulars in self._irregular_singulars.items():
            for singular in singulars:
                self._irregular_plurals[singular].append(plural)

    def get_lemma(self, word: str) -> str:
        """Return the shortest known noun among `word` and its candidate singulars, or `word` if none is known."""
        singulars = self._irregular_singulars.get(word) or [
            word.removesuffix(plural) + singular
            for plural, singular in _SINGULAR_ENDINGS.items()
            if word.endswith(plural)
        ]
        return min((form for form in [word, *singulars] if form in self._lemmas), key=len, default=word)

    def list_forms(self, word: str) -> list[str]:
        """Return every string whose lemma equals that of `word`.

        Cases store these, so the driver needs no dictionary.
        """
        lemma = self.get_lemma(word)
        regular_plurals = [
            lemma.removesuffix(singular) + plural
            for plural, singular in _SINGULAR_ENDINGS.items()
            if lemma.endswith(singular)
        ]
        candidates = {lemma, *regular_plurals, *self._irregular_plurals.get(lemma, ())}
        return sorted(form for form in candidates if self.get_lemma(form) == lemma)
