"""The rules of MatchIt."""

import pytest

from panelbench_clembench.games.matchit_ascii.declaration import GAME

PANEL = "clembench-v3/matchit_ascii"
DIALOGUE = ["DESCRIPTION: a", "DESCRIPTION:\nb", *["QUESTION: c", "ANSWER: d"] * 6]
SAME_DECISION, DIFFERENT_DECISION = "DECISION: Same Grid.", "DECISION: different grids"


@pytest.mark.parametrize(
    ("replies", "reason", "seat", "player_score", "request_count"),
    [
        ([*DIALOGUE, SAME_DECISION, SAME_DECISION], "both_right", None, 100, 16),
        ([*DIALOGUE, DIFFERENT_DECISION, SAME_DECISION], "one_wrong", "second", 50, 16),
        ([*DIALOGUE, DIFFERENT_DECISION, DIFFERENT_DECISION], "both_wrong", None, 0, 16),
        ([*DIALOGUE, SAME_DECISION, "DECISION: the same"], "unclear_decision", "first", None, 17),
        ([*DIALOGUE[:3], "ANSWER:d"], "wrong_tag", "first", None, 4),
        ([DIALOGUE[0], " "], "empty_reply", "second", None, 2),
    ],
)
def test_an_episode_ends_with_the_expected_reason(play, replies, reason, seat, player_score, request_count):
    result = play(PANEL, replies)
    scores, outcome = result.metrics["aggregate_input"], GAME.implementation.reasons.outcome(result.replay)
    assert (outcome.reason, outcome.seat) == (reason, seat)
    assert (scores["Player Score"], scores["Request Count"]) == (player_score, request_count)
    assert result.primary == (100 if reason == "both_right" else 0)


def test_a_seat_is_not_shown_where_the_grids_differ(play):
    replay = play(PANEL, [""], grids={"first": "X X", "second": "X ▢"}).replay
    assert [cell.tone for cell in GAME.implementation.draw(replay)[0].rows[0]] == ["plain", "accent"]
    assert [[cell.tone for cell in grid.rows[0]] for grid in GAME.implementation.draw_for(replay, "first")] == [
        ["plain", "plain"]
    ]


def test_instances_with_a_grid_in_common_share_a_component(catalog, read_source):
    cases = catalog.panels[PANEL].load(read_source)
    pairs = {(grid, case.component) for case in cases for grid in case.data["grids"].values()}
    assert len(pairs) == len(dict(pairs))
    assert len({case.component for case in cases}) > 10


def test_the_reference_players_win_every_instance(catalog, read_source, play):
    cases = catalog.panels[PANEL].load(read_source)
    assert {play(PANEL, GAME.implementation.build_reference_reply, **case.data).primary for case in cases} == {100}
