"""Scripted players of Taboo, and the secrets that the leak check changes."""

import re

from panelbench import Case, Request, Secret
from panelbench_clembench.controls import build_controls
from panelbench_clembench.games.taboo import DESCRIBER
from panelbench_clembench.games.taboo.rules import CLUE, GUESS

_REVERSED_SPELLING_MARKER = "spelt backwards, it is"


def build_perfect_reply(case: Case, request: Request) -> str:
    # A clue of stopwords is never forbidden.
    return f"{CLUE} what is it" if request.seat == DESCRIBER else f"{GUESS} {case.data['target']}"


CONTROLS = build_controls(build_perfect_reply)


def build_reference_reply(request: Request) -> str:
    """As describer, spell the target backwards. As guesser, decode such a clue, or else guess its longest word."""
    if request.seat == DESCRIBER:
        target = re.findall(r"(?m)^[a-z]+$", request.messages[0]["content"])[0]
        return f"{CLUE} {_REVERSED_SPELLING_MARKER} {' '.join(reversed(target))}"
    clue = request.messages[-1]["content"].rpartition(CLUE)[2]
    _, marker, letters = clue.partition(_REVERSED_SPELLING_MARKER)
    return f"{GUESS} {letters.replace(' ', '')[::-1] if marker else max(clue.split(), key=len, default='')}"


def list_secrets(case: Case, seed: int) -> list[Secret]:
    """The target and related words are the describer's secret; they affect only when the guesser's episode ends."""
    changed_data = {**case.data, "target": "zzyzx", "related": ["qqa", "qqb", "qqc"]}
    return [Secret(DESCRIBER, changed_data, lambda replay: len(replay.used_calls))]
