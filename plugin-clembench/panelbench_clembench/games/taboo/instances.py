"""Builds case data from the official instances of Taboo."""

from functools import cache
from io import BytesIO

from panelbench import ReadSource
from panelbench_clembench.instances import Json
from panelbench_clembench.sources import STOPWORDS


@cache
def _read_english_stopwords(archive: bytes) -> list[str]:
    from zipfile import ZipFile

    return ZipFile(BytesIO(archive)).read("stopwords/english").decode().split()


def convert_instance(read_source: ReadSource, experiment: Json, instance: Json) -> Json:
    return {
        "describer_prompt": experiment["describer_initial_prompt"],
        "guesser_prompt": experiment["guesser_initial_prompt"],
        "max_turns": experiment["max_turns"],
        "target": instance["target_word"],
        "related": instance["related_word"],
        "stopwords": _read_english_stopwords(read_source(STOPWORDS)),
    }
