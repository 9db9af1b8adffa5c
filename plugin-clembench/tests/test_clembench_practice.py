"""Practice panels, scripted players, drawings and clemscore, none of which needs data."""

from math import nan

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import panelbench
from panelbench import Cell
from panelbench_clembench.clemscore import results_table


@pytest.mark.parametrize(("control", "clemscore"), [("scripted-valid", 100), ("invalid-format", None)])
def test_clemscore_is_100_for_the_valid_control_and_none_for_the_invalid_one(control, clemscore):
    run = panelbench.run("practice/clembench", policy=f"control/{control}")
    assert [(summary["complete"], summary["value"]) for summary in run.report()["summaries"]] == [(True, clemscore)] * 2
    assert [episode["primary"] for episode in run.games()] == [int(clemscore is not None)] * 72


def test_the_reference_wins_every_practice_episode():
    assert [episode["primary"] for episode in panelbench.run("practice/clembench", policy="reference").games()] == [
        1
    ] * 72


main_scores = st.lists(st.sampled_from([None, 0, 50, 100 / 3, 100, 0.125, 2.675]) | st.floats(0, 100), min_size=1)


@given(st.dictionaries(st.sampled_from(["taboo", "privateshared", "textmapworld"]), main_scores, min_size=1))
def test_means_and_rounding_are_those_of_pandas(scores_by_game):
    episodes = [(game, int(score is not None), score) for game, scores in scores_by_game.items() for score in scores]
    frame = pd.DataFrame(episodes, columns=["game", "played", "quality"]).astype({"quality": float})
    per_game = (frame.groupby("game").mean() * [100, 1]).round(2)
    overall = per_game.groupby(lambda _: "all").mean().round(2)
    expected = [(overall.played / 100 * overall.quality).round(2).item(), *overall.iloc[0], *per_game.to_numpy().flat]
    table = results_table(
        (f"clembench/{game}/x", {"played": played, "main_score": score}) for game, played, score in episodes
    )
    assert [nan if value is None else value for value in table.values()] == pytest.approx(expected, 0, 0, nan_ok=True)


@pytest.fixture
def draw(catalog, play):
    def draw_episode(name, player=None):
        game = catalog.panels[f"practice/clembench/{name}"].game
        return catalog.views[game.name].draw(play(f"practice/clembench/{name}", player or game.reference).replay)

    return draw_episode


def test_clues_and_guesses_are_drawn(draw):
    _, rounds = draw("taboo/guesser", ["CLUE: a tower", "GUESS: mast", "CLUE: for ships"])
    assert rounds.rows == [
        [1, "CLUE: a tower", "GUESS: mast", Cell("wrong")],
        [2, "CLUE: for ships", None, Cell("lost: “ships” is forbidden", "bad")],
    ]


def test_the_three_grids_are_drawn(draw):
    *grids, _ = draw("referencegame/giver", ["Expression: mine", "Answer: 3"])
    assert [grid.title for grid in grids] == ["First, target", "Second", "Third, chosen"]
    assert [list(map(len, grid.rows)) for grid in grids] == [[5] * 5] * 3


def test_the_probe_matrix_is_drawn(draw):
    matrix, form = draw("privateshared/answerer")
    assert [answer for _, _, answer in form.rows] == [Cell("filled", "good")] * 4
    assert [[cell.text for cell in row[1:]] for row in matrix.rows] == [
        ["no"] * question_number + ["yes"] * (5 - question_number) for question_number in range(1, 5)
    ]


def test_the_path_is_drawn_on_the_map(draw):
    diagram, moves = draw("textmapworld/guesser")
    positions = {node.name: complex(node.x, node.y) for node in diagram.nodes}
    assert set(diagram.path) == set(positions)
    assert [abs(positions[room] - positions[neighbour]) for room, neighbour in diagram.edges] == [1] * 3
    assert [row[2] for row in moves.rows] == [*diagram.path[1:], diagram.path[-1]]


def test_the_results_table_names_the_game_of_a_training_family():
    table = results_table([("train/clembench/textmapworld/guesser", {"played": 1, "main_score": 50})])
    assert table["textmapworld, Quality Score"] == 50
