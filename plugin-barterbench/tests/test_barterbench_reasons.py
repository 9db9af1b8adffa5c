import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from panelbench import Catalog, Reply, ToolCall
from panelbench_barterbench.scoring import SCORER
from panelbench_barterbench.view import VIEW
from panelbench_conformance.traces import play_traced
from panelbench_conformance.traces.files import read_traces
from panelbench_registry.digests import load_cases
from panelbench_registry.sources import Sources

REASONS = SCORER.reasons
OFFER = Reply.calling("post_offer", give={"gold": 2}, want={"tea": 2})
ACCEPT = Reply.calling("accept_offer", offer_id=1)


def assert_reasons_match_metrics(result):
    outcome, moves = REASONS.outcome(result.replay), REASONS.invalid_moves(result.replay)
    assert REASONS.endings[outcome.reason].verdict == {0: "lost", 1: "won"}.get(result.primary, "partial")
    match_score_by_reason = {"beat_anchors": 1, "level_with_anchors": 0.5, "behind_anchors": 0}
    assert match_score_by_reason.get(outcome.reason) in (None, result.metrics["anchor_match_score"])
    assert len(moves) == result.metrics["invalid_moves"]
    assert {move.reason for move in moves} <= REASONS.faults.keys()
    assert all(len(explanation.text) < 200 and "\n" not in explanation.text for explanation in (outcome, *moves))


@pytest.mark.parametrize(
    ("reply", "reason", "expected_text"),
    [
        (Reply(" "), "empty", "counts as a pass"),
        (Reply("I offer gold"), "no_move", "counts as a pass"),
        (Reply(tool_calls=[ToolCall("post_offer", "{")]), "bad_arguments", "counts as a move with no arguments"),
        (Reply.calling("haggle"), "unknown_tool", "counts as a pass"),
        (Reply.calling("post_offer", give={"gold": 9}, want={"tea": 1}), "not_held", "give is {'gold': 9}"),
        (Reply.calling("post_offer", give={"gold": 1}), "wants_nothing", "want is {}"),
        (Reply.calling("private_offer", give={"gold": 1}, want={"tea": 1}), "no_such_trader", "target_agent is None"),
        (Reply.calling("accept_offer", offer_id=7), "no_such_offer", "offer_id is 7"),
        (ACCEPT, "own_offer", "offer_id is 1"),
        (Reply.calling("accept_offer", offer_id=2), "cannot_pay", "offer_id is 2"),
    ],
)
def test_an_invalid_move_gets_its_reason_code_and_text(play_three_learners, reply, reason, expected_text):
    unaffordable_offer = Reply.calling("post_offer", give={"tea": 1}, want={"gold": 99})
    replay = play_three_learners([OFFER, None, reply], [None, unaffordable_offer]).replay
    [move] = REASONS.invalid_moves(replay)
    assert (move.reason, replay.calls[move.call].reply) == (reason, reply)
    assert expected_text in move.text


@pytest.mark.parametrize(
    ("moves", "reason", "expected_text"),
    [
        ([[OFFER], [None, ACCEPT]], "beat_anchors", "reached 67% of their targets, and the anchors 0%"),
        ([], "empty_handed", "reached 0%"),
        ([[Reply("hm")] * 3] * 2, "unplayed", "6 of the learners' 9 moves were invalid"),
        ([[OFFER, *[Reply("hm")] * 2], [None, ACCEPT], [Reply("hm")] * 3], "mostly_invalid", "5 of the learners' 9"),
    ],
)
def test_an_outcome_gets_its_reason_code_and_text(play_three_learners, moves, reason, expected_text):
    outcome = REASONS.outcome(play_three_learners(*moves).replay)
    assert (outcome.reason, outcome.seat is not None) == (reason, "invalid" in outcome.text)
    assert expected_text in outcome.text


@given(st.data())
def test_reasons_match_the_metrics_and_a_seats_figures_omit_other_targets(play, strategies, data):
    scenario = data.draw(strategies.scenarios)
    result = play(
        scenario, script := data.draw(st.lists(strategies.well_typed | strategies.mistyped, min_size=1, max_size=6))
    )
    assert_reasons_match_metrics(result)
    for trader, agent in enumerate(scenario["agents"]):
        agent["target"] |= {f"secret{trader}": 1}
    replay = play(scenario, script).replay
    seats = {call.seat for call in replay.calls}
    assert len(seats) == len(scenario["agents"]) // 2
    for seat in seats:
        figures_text = repr(VIEW.draw_for(replay, seat))
        assert (figures_text.count("secret"), seat.replace("trader", "secret") in figures_text) == (1, True)


def test_reasons_match_the_metrics_of_traced_matches(traces):
    panels, checked_count = Catalog.installed().panels, 0
    for line in read_traces(traces / "barterbench-rough.jsonl.gz"):
        panel = panels[line["panel"]]
        for case, game in zip(load_cases(panel, Sources().read), line["games"], strict=True):
            if game["outcome"] == "scored":
                assert_reasons_match_metrics(asyncio.run(play_traced(panel, SCORER, case, line["seed"], game)))
                checked_count += 1
    assert checked_count
