import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from attrs import evolve

import panelbench
from conformance.tests import sound_games
from conformance.tests.sound_games import SKIP_REASON, TICTACTOE
from panelbench import Catalog, Family, RosterSeat, SetupError, rotate_seats
from panelbench_conformance.report import CHECKS


@pytest.fixture
def catalog():
    return Catalog().register(sound_games, "sound")


@pytest.fixture
def environment(tmp_path, pytestconfig):
    """The environment variables of a process in which `sound_games` is an installed plugin."""
    metadata_directory = tmp_path / "sound-1.dist-info"
    metadata_directory.mkdir()
    (metadata_directory / "METADATA").write_text("Name: sound\nVersion: 1\n")
    (metadata_directory / "entry_points.txt").write_text(f"[panelbench]\nsound = {sound_games.__name__}\n")
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (tmp_path, pytestconfig.rootpath)))}


def test_hidden_role_game_and_board_game_pass_every_check(catalog):
    report = panelbench.conformance("practice/spyfall", "practice/tictactoe", catalog=catalog)

    assert [result for result in report.results if not result.passed] == []
    assert len(report.results) == 5 * len(CHECKS)
    assert not any("skipped" in result for result in report.as_json()["results"])


def test_leak_check_of_hidden_library_state_is_skipped_and_not_passed(catalog):
    report = panelbench.conformance("practice/wrapped/x", catalog=catalog).as_json()

    assert report["passed"]
    assert [result for result in report["results"] if not result["passed"]] == [
        {"panel": "practice/wrapped/x", "check": "leaks", "passed": False, "detail": SKIP_REASON, "skipped": True}
    ]


def test_command_and_pytest_report_a_skipped_check_with_its_reason(cli, environment):
    Path("test_wrapped.py").write_text(
        "import pytest\n"
        "@pytest.mark.conformance('practice/wrapped/x')\n"
        "def test(conformance_result): assert conformance_result.passed\n"
    )
    pytest_command = [sys.executable, "-m", "pytest", "-qrs", "-p", "no:hypothesispytest", "test_wrapped.py"]

    command_output = cli("conformance", "practice/wrapped", env=environment).stdout
    pytest_output = subprocess.run(pytest_command, env=environment, capture_output=True, text=True).stdout

    assert ["leaks", "0", "0", "2"] in [line.split() for line in command_output.splitlines()]
    assert f"NOT CHECKED leaks, on 2 of 2 panels: {SKIP_REASON}" in command_output
    assert f"not checked: {SKIP_REASON}" in pytest_output
    assert f"{len(CHECKS) - 1} passed, 1 skipped" in pytest_output


def test_rotations_of_one_case_share_a_component(catalog):
    run = panelbench.run("practice/spyfall", policy="reference", catalog=catalog)
    learner_seats = {(call["panel"], call["seat"]) for call in run.calls() if call["role"] == "learner"}

    assert learner_seats == {(f"practice/spyfall/{seat}", seat) for seat in sound_games.PLAYERS}
    assert (len(run.games()), len({game["component"] for game in run.games()})) == (9, 3)
    assert not any("seat_scores" in game for game in run.games())


def test_partners_rotate_with_their_baselines_and_programs_keep_their_seats():
    dealer = RosterSeat("dealer", "program")
    roster = (
        RosterSeat("a", "partner", "first"),
        dealer,
        RosterSeat("b", "learner"),
        RosterSeat("c", "partner", "last"),
    )

    panels = rotate_seats(evolve(TICTACTOE, roster=roster))

    assert [[seat.baseline or seat.role for seat in panel.roster] for panel in panels] == [
        ["learner", "program", "last", "first"],
        ["first", "program", "learner", "last"],
        ["last", "program", "first", "learner"],
    ]
    with pytest.raises(SetupError, match="exactly one learner seat, but practice/tictactoe has 0"):
        rotate_seats(evolve(TICTACTOE, roster=(dealer,)))


def test_rotated_families_generate_the_same_cases():
    family = Family(
        id="train/deal",
        game=TICTACTOE.game,
        roster=TICTACTOE.roster,
        generate=lambda random, index: {"deal": random.random()},
    )

    rotations = [panel.with_seed_and_size(7, 3).load(None) for panel in rotate_seats(family)]

    for seat, cases in zip("xo", rotations, strict=True):
        assert list(cases) == [
            evolve(case, data={**case.data, "learner_seat": seat})
            for case in family.with_seed_and_size(7, 3).load(None)
        ]


def test_seat_scores_are_exported_and_verified(catalog):
    run = panelbench.run("practice/tictactoe/o", policy="reference", catalog=catalog)
    run.export("games.jsonl")
    run.export("games.csv")

    json_rows = map(json.loads, Path("games.jsonl").read_text().splitlines())
    assert [(row["primary"], row["seat_scores"]) for row in json_rows] == [(0, {"x": 1, "o": 0})] * 2
    assert [row["seat_scores.x"] for row in csv.DictReader(Path("games.csv").read_text().splitlines())] == ["1.0"] * 2
    assert panelbench.verify(run, catalog=catalog).passed


@pytest.mark.parametrize("create_env", ["env", "gym_env"])
def test_seat_scores_are_the_rewards_of_the_last_step(catalog, create_env):
    with getattr(panelbench, create_env)("practice/tictactoe/x", catalog=catalog) as env:
        env.reset(seed=0)
        infos = [env.step(move)[-1] for move in ("4", "illegal")]

    assert [info.get("rewards") for info in infos] == [None, {"x": 0, "o": 1}]


@pytest.mark.parametrize(
    ("seat_scores", "expected_message"),
    [
        ({"x": 1}, "has no score for o"),
        ({"x": 1, "o": float("nan")}, "maps 'o' to nan"),
        ({"x": 1, "o": "lost"}, "maps 'o' to 'lost'"),
        ([1, 0], "returned list"),
    ],
)
def test_invalid_seat_scores_leave_the_game_unscored(catalog, seat_scores, expected_message):
    catalog.scorers["tictactoe"] = evolve(catalog.scorers["tictactoe"], seat_scores=lambda replay: seat_scores)

    game, _ = panelbench.run("practice/tictactoe/x", policy="reference", catalog=catalog).games()

    assert (game["primary"], game["failure"]["kind"]) == (None, "plugin_error")
    assert f"seat_scores {expected_message}" in game["failure"]["message"]
