"""The rules and scores of Referencegame."""

import re

from panelbench import Case, Replay, Table
from panelbench_clembench.dialogue import Speaker, build_native_error
from panelbench_clembench.games.referencegame import FOLLOWER, GIVER
from panelbench_clembench.scoring import NativeScores, build_outcome_scores, build_request_counts

ORDINALS = ("first", "second", "third")


def get_target_names(index: int) -> list[str]:
    """Return the answers that select the follower's grid at the zero-based `index`."""
    return [ORDINALS[index], str(index + 1)]


async def play(table: Table, case: Case, seed: int, *, crash_like_upstream: bool = False) -> None:
    """Play one episode. A second line in a reply aborts it, as in the upstream code of the leaderboard.

    With `crash_like_upstream`, such a reply raises `NativeError` instead, as the single panels require.
    """
    data = case.data
    expression = await _ask_and_match(
        table, Speaker(GIVER), data["giver_prompt"], data["giver_pattern"], crash_like_upstream
    )
    if expression is None:
        return
    table.log("expression", text=expression.string)

    prompt = data["follower_prompt"].replace("TARGET_EXPRESSION", expression.string)
    answer = await _ask_and_match(table, Speaker(FOLLOWER), prompt, data["follower_pattern"], crash_like_upstream)
    if answer is None:
        return
    choice = answer["response"].lower()
    table.log("choice", name=choice, correct=choice in data["target_names"])


async def _ask_and_match(
    table: Table, speaker: Speaker, prompt: str, pattern: str, crash_like_upstream: bool
) -> re.Match[str] | None:
    """Prompt `speaker` and return the match of `pattern`, or log a fault and return None if the reply is invalid."""
    # An equivalent pattern that does not store a backtracking state per character.
    pattern = pattern.replace("(.|\n)*", "(?s:.*)")
    match = re.match(pattern, await speaker.ask(table, prompt), re.IGNORECASE)
    if match is None:
        speaker.log_fault(table, "format")
    elif match["remainder"]:
        if crash_like_upstream:
            raise build_native_error(f"the {speaker.seat}'s reply has a second line")
        speaker.log_fault(table, "second_line")
        return None
    return match


def compute_native_scores(replay: Replay) -> NativeScores:
    expressions, choices = replay.logged("expression"), replay.logged("choice")
    aborted, won = not choices, any(choice["correct"] for choice in choices)
    request_count, parsed_count = 1 + len(expressions), len(expressions) + len(choices)
    text = expressions[0]["text"] if expressions else None
    turn = {
        "Generated Expression Length": None if text is None else len(text),
        "Generated Expression Number of Tokens": None if text is None else text.count(" ") + 1,
        **build_request_counts(request_count, parsed_count, request_count - parsed_count),
        "Success": int(won),
    }
    episode = {
        **turn,
        **build_outcome_scores(aborted=aborted, won=won),
        "Main Score": 100 * won,
        "Aborted at Player 1": int(not expressions),
        "Aborted at Player 2": int(aborted and bool(expressions)),
        "Request Success Ratio": round(parsed_count / request_count, 4),
    }
    if aborted:
        episode |= dict.fromkeys(["Success", "Lose", "Main Score"])
    return NativeScores(episode, [turn])
