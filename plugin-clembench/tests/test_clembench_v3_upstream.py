"""On clembench-v3, the plugin's drivers and upstream's game masters give the same requests and scores."""

import os
from functools import partial
from random import Random

import pytest

from panelbench import Score
from panelbench_clembench.games import GAMES
from tools.both_drivers import open_both_drivers

GAMES_PER_PANEL = int(os.environ.get("PANELBENCH_GENERATED_GAMES", "200")) // 10
NOISE = ["\u0130", "\u00df", "{}", "\n\n", "0", "'", "]", ": ", ", "]


@pytest.fixture(scope="module")
def drivers(upstream):
    with open_both_drivers("clembench-v3", upstream / "clembench", upstream / "clembench-release") as drivers:
        yield drivers


@pytest.mark.parametrize("name", GAMES)
def test_drivers_agree_under_the_controls(drivers, name):
    panel = drivers.catalog.panels[f"clembench-v3/{name}"]
    for control in panel.game.controls.values():
        case = drivers.cases[panel][0]
        drivers.assert_same_game(panel, case, 0, partial(control.reply, case))


@pytest.mark.parametrize("name", GAMES)
def test_drivers_agree_on_generated_replies(drivers, create_fuzzer, name):
    panel = drivers.catalog.panels[f"clembench-v3/{name}"]
    for seed in range(GAMES_PER_PANEL):
        random = Random(f"{name}:{seed}")
        case = random.choice(drivers.cases[panel])
        drivers.assert_same_game(panel, case, seed, create_fuzzer(panel, case, random, NOISE))


@pytest.mark.parametrize("abort_rate", [0.1, 0.5, 0.9, 0.99, 1])
def test_drivers_agree_on_clemscore(drivers, abort_rate):
    actual, expected = (
        catalog.summaries["clembench-v3/clemscore"] for catalog in (drivers.catalog, drivers.upstream_catalog)
    )
    random, games = Random(abort_rate), []
    for panel in actual.panels:
        for index in range(drivers.catalog.panels[panel].size):
            score = (
                None if random.random() < abort_rate else random.choice([0, 50, 100 / 3, 100, random.uniform(0, 100)])
            )
            games.append(Score(panel, index, panel, 0, {"played": int(score is not None), "main_score": score}, tuple))
    assert actual.compute(games) == expected.compute(games)
