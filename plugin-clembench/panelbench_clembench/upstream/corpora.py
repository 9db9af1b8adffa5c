"""Supplies pinned NLTK corpora to upstream's Taboo and Codenames, which would download the latest on import."""

import json
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name


def pin_corpora(files: Mapping[str, bytes]) -> None:
    """Install the corpora in `files`, which maps file names to contents, and disable NLTK's downloads."""
    nltk, corpora = resolve_name("nltk"), Path("nltk_data", "corpora").resolve()
    corpora.mkdir(parents=True, exist_ok=True)
    nltk.data.path[:] = [str(corpora.parent)]
    nltk.download = lambda *arguments, **options: True
    if archive := files.get("stopwords.zip"):
        (corpora / "stopwords.zip").write_bytes(archive)
    if nouns_json := files.get("wordnet-nouns.json"):
        # NLTK's own lemmatiser still runs, on the only two tables of WordNet that it reads for a noun.
        nouns, wordnet = json.loads(nouns_json), object.__new__(resolve_name("nltk.corpus.reader:WordNetCorpusReader"))
        wordnet._lemma_pos_offset_map = dict.fromkeys(nouns["lemmas"], ("n",))
        wordnet._exception_map = {"n": nouns["exceptions"]}
        nltk.corpus.wordnet = wordnet
