"""The rules and scores of Guess What."""

import re
from string import punctuation

from panelbench import Case, Replay, Table
from panelbench_clembench.dialogue import Speaker, fill_template
from panelbench_clembench.games.guesswhat import ANSWERER, GUESSER
from panelbench_clembench.instances import Json
from panelbench_clembench.scoring import NativeScores, build_outcome_scores, compute_request_scores

QUESTION, GUESS, ANSWER = "QUESTION:", "GUESS:", "ANSWER:"
BANNED_QUESTION = "banned_question"
_FULL_SCORE_TURNS = 5
_PUNCTUATION_REMOVAL_TABLE = str.maketrans("", "", punctuation)


async def play(table: Table, case: Case, seed: int) -> None:
    table.log("end", result=await _play_turns(table, case.data))


async def _play_turns(table: Table, data: Json) -> str:
    guesser, answerer = Speaker(GUESSER), Speaker(ANSWERER)
    guesser_prompt = fill_template(data["guesser_prompt"], LIST=data["candidates"], N=data["max_turns"] - 1)
    answerer_instructions = data["answerer_prompt"].replace("$TARGET WORD$", data["target"]) + "\n\n"

    for _ in range(data["max_turns"]):
        reply_text = await guesser.ask(table, guesser_prompt)
        if reply_text.startswith(GUESS):
            word = reply_text.removeprefix(GUESS).strip().lower().translate(_PUNCTUATION_REMOVAL_TABLE)
            if len(word.split()) > 1:
                return _log_abort(table, guesser, "guess_not_one_word")
            table.log("guess", seat=GUESSER, word=word)
            return "won" if word == data["target"].lower() else "lost"

        if not reply_text.startswith(QUESTION):
            return _log_abort(table, guesser, "missing_tag")
        question = reply_text.removeprefix(QUESTION).strip()
        if QUESTION in question or "?" in question[:-1]:
            return _log_abort(table, guesser, "not_one_question")
        for topic, pattern in data["banned"]:
            if re.search(pattern, question.lower()):
                return _log_abort(table, guesser, BANNED_QUESTION, topic=topic)
        table.log("question", seat=GUESSER, text=question)

        answer = await answerer.ask(table, reply_text if answerer.history else answerer_instructions + reply_text)
        if answer not in data["answers"]:
            return _log_abort(table, answerer, "not_yes_or_no")
        table.log("answer", seat=ANSWERER, yes="yes" in answer.lower())
        guesser_prompt = answer
    return "lost"


def _log_abort(table: Table, speaker: Speaker, rule: str, **details: str) -> str:
    speaker.log_fault(table, rule, **details)
    return "aborted"


def count_turns(replay: Replay) -> int:
    return sum(call.seat == GUESSER for call in replay.calls)


def compute_speed(replay: Replay) -> float:
    """Return the speed score: 100 up to turn 5, then decreasing linearly to 0 at `max_turns`."""
    max_turns = replay.case.data["max_turns"]
    return min(100, 100 * (max_turns - count_turns(replay)) / (max_turns - _FULL_SCORE_TURNS))


def compute_native_scores(replay: Replay) -> NativeScores:
    """Upstream counts one request per turn, and omits Success and Lose after an abort."""
    result = replay.logged("end")[0]["result"]
    episode = dict(compute_request_scores(count_turns(replay), int(result == "aborted")))
    if result == "aborted":
        episode |= {"Aborted": 1, "Main Score": None}
    elif result == "won":
        episode |= {
            **build_outcome_scores(aborted=False, won=True),
            "Speed": compute_speed(replay),
            "Main Score": compute_speed(replay),
        }
    else:
        episode |= {**build_outcome_scores(aborted=False, won=False), "Main Score": 0}

    faults = [
        ("content" if fault["rule"] == BANNED_QUESTION else "format", fault["seat"])
        for fault in replay.logged("invalid")
    ]
    for kind in ("format", "content"):
        episode |= {f"Invalid {kind} {seat} response": faults.count((kind, seat)) for seat in (GUESSER, ANSWERER)}
    return NativeScores(episode)
