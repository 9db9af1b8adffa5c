"""The rules of Imagegame."""

import pytest

from panelbench_clembench.games.imagegame.declaration import GAME

PANEL = "clembench-v3/imagegame"
COMMAND, DONE = "Command: draw", "command :done"


def build_grid(first_row, second_row="▢ ▢ ▢ ▢ ▢"):
    return "\n".join([first_row, second_row, *["▢ ▢ ▢ ▢ ▢"] * 3])


TARGET_GRID, HALF_DRAWN_GRID = build_grid("A B ▢ ▢ ▢"), build_grid("A ▢ ▢ ▢ ▢")


@pytest.mark.parametrize(
    ("grids", "score", "reason"),
    [
        ([], 0, "no_match"),
        ([HALF_DRAWN_GRID, TARGET_GRID], 100, "same_grid"),
        ([TARGET_GRID, HALF_DRAWN_GRID], 67, "partial_match"),
        ([HALF_DRAWN_GRID, build_grid("▢ ▢ ▢ ▢ ▢")], 67, "partial_match"),
        ([HALF_DRAWN_GRID, build_grid("A B ▢ ▢ ▢", "▢\t▢ ▢ ▢ ▢")], 67, "partial_match"),
        ([HALF_DRAWN_GRID, build_grid("A B ▢ ▢\t▢")], 0, "no_match"),
        ([TARGET_GRID, TARGET_GRID.lower()], 0, "not_a_grid"),
    ],
)
def test_the_last_grid_that_can_be_compared_is_scored(play, grids, score, reason):
    result = play(PANEL, [*(reply for grid in grids for reply in (COMMAND, grid)), DONE], target=TARGET_GRID)
    assert (result.primary, GAME.implementation.reasons.outcome(result.replay).reason) == (score, reason)


@pytest.mark.parametrize("reply", ["Command: a\nb", "Command:a", "command" + " " * 1_000_000 + "!"], ids=len)
def test_a_reply_that_is_not_one_command_aborts(play, reply):
    scores = play(PANEL, [reply]).metrics["aggregate_input"]
    assert (scores["Aborted"], scores["Request Count"], scores["Violated Request Count"]) == (1, 3, 1)


def test_an_episode_that_uses_every_round_is_scored(play):
    result = play(PANEL, [COMMAND, TARGET_GRID] * 50, target=TARGET_GRID)
    assert (result.primary, result.metrics["aggregate_input"]["Request Count"]) == (100, 301)


def test_each_seat_is_shown_only_its_own_grid(play):
    replay = play(PANEL, [COMMAND, HALF_DRAWN_GRID, DONE], target=TARGET_GRID).replay
    cells_by_seat = {
        seat: [[cell.text for cell in grid.rows[0][:2]] for grid in GAME.implementation.draw_for(replay, seat)]
        for seat in GAME.roles
    }
    assert cells_by_seat == {"giver": [["A", "B"]], "follower": [["A", ""]]}


def test_the_reference_players_copy_the_grid(play):
    assert play(PANEL, GAME.implementation.build_reference_reply).primary == 100
