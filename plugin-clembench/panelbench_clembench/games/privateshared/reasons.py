"""Classifies the outcome and invalid moves of an episode of PrivateShared."""

from panelbench import InvalidMove, Outcome, Reason, Reasons, Replay
from panelbench_clembench.faults import get_reply_text, quote_text
from panelbench_clembench.games.privateshared import ANSWERER
from panelbench_clembench.games.privateshared.rules import ANSWER, ASIDE, compute_native_scores


def _list_invalid_moves(replay: Replay) -> list[InvalidMove]:
    answer_call_counts = {event.calls for event in replay.events if event.kind == "answer"}
    moves = []
    for event in replay.events:
        if event.kind == "invalid":
            quoted_reply = quote_text(get_reply_text(replay, event.calls - 1))
            if event.calls in answer_call_counts:
                reason, expected_format = (
                    "answer_format",
                    f"{ANSWER} The benchmark plays on, and does not score this slot.",
                )
            else:
                reason, expected_format = "probe_format", f"{ASIDE} and then yes or no."
            moves.append(
                InvalidMove(
                    reason,
                    f"The reply {quoted_reply} is not one line that starts with {expected_format}",
                    event.calls - 1,
                )
            )
    return moves


def _classify_outcome(replay: Replay) -> Outcome:
    scores = compute_native_scores(replay).episode
    probes = [probe for event in replay.logged("probes") for probe in event["probes"]]
    filled_flags = [answer["filled"] for answer in replay.logged("answer") if answer["valid"]]
    if scores["Aborted"]:
        text = f"A probe got no reply of the form “{ASIDE} yes” or “{ASIDE} no” in {probes[-1]['tries']} tries."
        return Outcome("probe_format", f"{text} That aborts the game.", ANSWERER)
    if not filled_flags:
        text = f"No answer was one line that starts with {ANSWER} The benchmark counts that as a loss, not an abort."
        return Outcome("no_valid_answer", text, ANSWERER)
    correct_count = sum(probe["said"] == probe["shared"] for probe in probes)
    answers_text = f"{sum(filled_flags)} of {len(filled_flags)} valid answers held their slot's value"
    text = f"{answers_text}, and {correct_count} of {len(probes)} probes were right."
    if scores["Success"]:
        return Outcome("all_right", text)
    if not any(filled_flags):
        return Outcome("no_slot_filled", text, ANSWERER)
    if not scores["Main Score"]:
        return Outcome("probes_at_chance", f"{text} That is no better than chance, which scores 0.", ANSWERER)
    return Outcome("wrong_probes" if correct_count < len(probes) else "wrong_answers", text, ANSWERER)


REASONS = Reasons(
    endings={
        "all_right": Reason("won", "every scored answer and probe was right"),
        "wrong_probes": Reason("partial", "lost track of what the questioner knew"),
        "wrong_answers": Reason("partial", "some answers lacked their value"),
        "probes_at_chance": Reason("lost", "the probes were no better than chance"),
        "no_slot_filled": Reason("lost", "no answer held its value"),
        "no_valid_answer": Reason("lost", "no answer was in the format"),
        "probe_format": Reason("aborted", "a probe never got a reply in the format"),
    },
    outcome=_classify_outcome,
    faults={
        "answer_format": "an answer that is not in the format",
        "probe_format": "a reply to a probe that is not in the format",
    },
    invalid_moves=_list_invalid_moves,
)
