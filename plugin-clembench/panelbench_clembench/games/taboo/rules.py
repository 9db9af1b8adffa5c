"""The rules and scores of Taboo."""

import re
from collections.abc import Mapping
from string import punctuation
from typing import Any

from panelbench import Case, Replay, Table
from panelbench_clembench.dialogue import Speaker, fill_template
from panelbench_clembench.games.taboo import DESCRIBER, GUESSER
from panelbench_clembench.scoring import (
    NativeScores,
    build_outcome_scores,
    build_request_counts,
    compute_request_scores,
)
from panelbench_clembench.stemming import filter_by_stem, stem

CLUE, GUESS = "CLUE:", "GUESS:"
_PUNCTUATION = re.compile(f"[{re.escape(punctuation)}]+")


async def play(table: Table, case: Case, seed: int) -> None:
    table.log("end", result=await _play_rounds(table, case.data))


async def _play_rounds(table: Table, data: Mapping[str, Any]) -> str:
    describer, guesser = Speaker(DESCRIBER), Speaker(GUESSER)
    related_words_text = "\n".join(f"- {word}" for word in data["related"])
    describer_prompt = fill_template(
        data["describer_prompt"], TARGET_WORD=data["target"], REL_WORD=related_words_text, N=data["max_turns"]
    )
    guesser_instructions = fill_template(data["guesser_prompt"], N=data["max_turns"]) + "\n\n"
    stems = set(map(stem, [data["target"], *data["related"]]))

    for _ in range(data["max_turns"]):
        clue = await describer.ask(table, describer_prompt)
        forbidden_word = (
            _find_forbidden_word(_normalize_reply(clue, CLUE), stems, data["stopwords"])
            if clue.startswith(CLUE)
            else None
        )
        table.log("clue", text=clue, forbidden=forbidden_word)
        if not clue.startswith(CLUE):
            describer.log_fault(table, "format")
            return "aborted"
        if forbidden_word is not None:
            describer.log_fault(table, "forbidden word")
            return "lost"

        guess = await guesser.ask(table, clue if guesser.history else guesser_instructions + clue)
        word = _normalize_reply(guess, GUESS) if guess.startswith(GUESS) else None
        table.log("guess", text=guess, word=word)
        if word is None:
            guesser.log_fault(table, "format")
            return "aborted"
        if word == data["target"]:
            return "won"
        describer_prompt = guess
    return "lost"


def _normalize_reply(reply_text: str, tag: str) -> str:
    return _PUNCTUATION.sub("", reply_text.replace(tag, "").strip().lower())


def _find_forbidden_word(clue: str, stems: set[str], stopwords: list[str]) -> str | None:
    """Return the first word of `clue` that is not a stopword and whose stem is in `stems`, or None."""
    matching_words = filter_by_stem(dict.fromkeys(clue.split(" ")), stems)
    return next((word for word in matching_words if word not in stopwords), None)


def compute_native_scores(replay: Replay) -> NativeScores:
    """Upstream counts one request per round, and its repetition counts are always 0."""
    round_count, result = len(replay.logged("clue")), replay.logged("end")[0]["result"]
    aborted, won = result == "aborted", result == "won"
    non_final_turn = {"Accuracy": 0, **build_request_counts(1, 1, 0)}
    final_turn = {"Accuracy": int(won), **build_request_counts(1, 1 - aborted, int(aborted))}
    episode = {
        **build_outcome_scores(aborted=aborted, won=won),
        "Main Score": None if aborted else 100 / round_count if won else 0,
        **compute_request_scores(round_count, int(aborted)),
        "Repetition-Guesser": 0,
        "Repetition-Describer": 0,
    }
    return NativeScores(episode, [non_final_turn] * (round_count - 1) + [final_turn])
