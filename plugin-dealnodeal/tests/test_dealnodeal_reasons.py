import asyncio

import pytest
from attrs import evolve

from panelbench import Catalog
from panelbench_conformance.traces import play_traced
from panelbench_conformance.traces.files import read_traces
from panelbench_dealnodeal.scoring import SCORER
from panelbench_dealnodeal.view import VIEW
from panelbench_registry.digests import load_cases
from panelbench_registry.sources import Sources

REASONS = SCORER.reasons
NO_DEAL = "<no_agreement>"


def format_allocation(*own_share, counts=(1, 2, 3)):
    other_share = [count - own_count for count, own_count in zip(counts, own_share, strict=True)]
    return " ".join(f"item{item}={number}" for share in (own_share, other_share) for item, number in enumerate(share))


@pytest.fixture(scope="module")
def panels():
    return Catalog.installed().panels


@pytest.fixture(scope="module")
def play_selections(panels):
    """Return a function that plays an episode with no dialogue. The learner is seat 1, with values (4, 3, 0)."""
    panel = panels["practice/dealnodeal/role1/000"]

    def play(learner_selection, partner_selection, partner_values=(1, 0, 3)):
        data = {"counts": [1, 2, 3], "values": [list(partner_values), [4, 3, 0]], "learner": 1}
        case = evolve(load_cases(panel, None)[0], data=data, sha256="2")
        scripted_replies = [("seat0", "<selection>"), ("seat0", partner_selection), ("seat1", learner_selection)]
        calls = [{"seat": seat, "reply": {"role": "assistant", "content": text}} for seat, text in scripted_replies]
        return asyncio.run(play_traced(panel, SCORER, case, 0, {"calls": calls}))

    return play


@pytest.mark.parametrize(
    ("learner_selection", "partner_selection", "reason", "seat", "expected_text"),
    [
        (
            format_allocation(1, 2, 0),
            format_allocation(0, 0, 3),
            "best_deal",
            None,
            "took 1 book, 2 hats, worth 10 of its 10 points",
        ),
        (format_allocation(1, 0, 0), format_allocation(0, 2, 3), "deal", None, "worth 4 of its 10"),
        (format_allocation(0, 0, 3), format_allocation(1, 2, 0), "worthless_deal", None, "worth 0 of its 10"),
        (format_allocation(1, 2, 3), NO_DEAL, "took_all", None, "The benchmark counts that as a deal"),
        (NO_DEAL, format_allocation(1, 2, 3), "gave_up_all", None, "The benchmark counts that as a deal"),
        ("the book", format_allocation(1, 2, 3), "invalid_selection", "seat1", "The benchmark counts that as a deal"),
        ("the book", "", "invalid_selection", "seat1", "learner's selection was invalid; the partner's"),
        (format_allocation(1, 0, 0), "the rest", "invalid_selection", "seat0", "the partner's selection was invalid"),
        (
            format_allocation(1, 0, 0),
            format_allocation(1, 0, 0),
            "mismatch",
            None,
            "but the pile is 1 book, 2 hats, 3 balls",
        ),
        (format_allocation(1, 0, 0), NO_DEAL, "one_sided", None, "the partner reported no deal"),
        (NO_DEAL, NO_DEAL, "no_deal", None, "The learner reported no deal"),
    ],
)
def test_an_outcome_gets_its_reason_code_and_text(
    play_selections, learner_selection, partner_selection, reason, seat, expected_text
):
    outcome = REASONS.outcome(play_selections(learner_selection, partner_selection).replay)
    assert (outcome.reason, outcome.seat) == (reason, seat)
    assert expected_text in outcome.text


@pytest.mark.parametrize(
    ("reply_text", "reason", "expected_text"),
    [
        ("<think>hm</think> ", "empty", "is empty"),
        ("I take\nthe book " * 99, "format", "“I take the book I take"),
        (
            format_allocation(1, 0, 0, counts=(2, 2, 3)),
            "wrong_total",
            "add up to 2 books, 2 hats, 3 balls, but the pile is 1 book",
        ),
    ],
)
def test_an_invalid_selection_gets_its_reason_code_and_text(play_selections, reply_text, reason, expected_text):
    replay = play_selections(reply_text, NO_DEAL).replay
    [move] = REASONS.invalid_moves(replay)
    assert (move.reason, replay.calls[move.call].reply.content) == (reason, reply_text)
    assert expected_text in move.text
    assert len(move.text) < 200


def test_a_seats_figures_are_independent_of_the_other_seats_values_and_selection(play_selections):
    original_replay = play_selections(format_allocation(1, 0, 0), format_allocation(0, 2, 3)).replay
    changed_replay = play_selections(format_allocation(1, 0, 0), "?", (4, 0, 2)).replay
    assert VIEW.draw_for(original_replay, "seat1") == VIEW.draw_for(changed_replay, "seat1")
    assert VIEW.draw_for(original_replay, "seat0") != VIEW.draw_for(changed_replay, "seat0")


def test_reasons_match_the_metrics_of_traced_episodes(panels, traces):
    async def check_traced_episodes():
        for line in read_traces(traces / "dealnodeal.jsonl.gz"):
            panel = panels[line["panel"]]
            for case, game in zip(load_cases(panel, read_source), line["games"], strict=True):
                result = await play_traced(panel, SCORER, case, line["seed"], game)
                reason, moves = REASONS.outcome(result.replay).reason, REASONS.invalid_moves(result.replay)
                assert REASONS.endings[reason].verdict == {0: "lost", 10: "won"}.get(result.primary, "partial")
                seats = [result.replay.calls[move.call].seat for move in moves]
                assert [seat in seats for seat in ("seat0", "seat1")] == result.metrics["invalid_selection"]
                seen_reasons.add(reason)

    read_source, seen_reasons = Sources().read, set()
    asyncio.run(check_traced_episodes())
    assert seen_reasons >= {"deal", "invalid_selection", "mismatch", "took_all"}
