"""For any replies, an episode ends within a bounded number of calls, has metrics in range, and can be drawn."""

from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from panelbench_clembench.games.textmapworld.maps import DIRECTION_OFFSETS, find_efficient_steps, step_position

MAX_CALLS = {
    "taboo/guesser": 6,
    "referencegame/follower": 2,
    "privateshared/answerer": 4 + 5 * 4 * 5,
    "textmapworld/guesser": 20,
}
noise_texts = st.text(st.characters(), max_size=12) | st.sampled_from(["y", " ", "\n", "a ", "\ud800"]).map(
    lambda unit: unit * 9999
)


def assert_valid_result(catalog, result, max_calls):
    replay = result.replay
    panel = catalog.panels[replay.panel]
    assert len(replay.calls) <= max_calls
    assert catalog.views[panel.game.name].draw(replay)
    if replay.failure:
        assert replay.failure.kind == "native_error"
        return
    for name, metric in catalog.scorer(panel).metrics.items():
        value = result.metrics[name]
        assert (value is None) == (name == "main_score" and not result.metrics["played"])
        assert metric.low <= (value or 0) <= metric.high


@pytest.mark.parametrize("game", MAX_CALLS)
@given(seed=st.integers(), noise=st.lists(noise_texts, max_size=8))
def test_fuzzed_episodes_terminate_with_valid_metrics(catalog, load_first_case, play, create_fuzzer, game, seed, noise):
    name = f"practice/clembench/{game}"
    player = create_fuzzer(catalog.panels[name], load_first_case(name), Random(seed), noise)
    assert_valid_result(catalog, play(name, player), MAX_CALLS[game])


@pytest.mark.parametrize(
    "panel",
    [
        "taboo/describer/low_en-0",
        "referencegame/giver/random_grids-0",
        "privateshared/answerer/restaurant-0",
        "textmapworld/guesser/large_cycle-49",
    ],
)
@pytest.mark.parametrize("filler", ["y", " ", "\n", "ab "])
def test_official_patterns_handle_very_long_replies(catalog, mirror, load_first_case, play, panel, filler):
    name = f"clembench/{panel}"
    build_valid_reply = catalog.panels[name].game.controls["scripted-valid"].reply

    def build_padded_reply(request):
        reply = "GO: north" if "textmapworld" in panel else build_valid_reply(load_first_case(name), request)
        return reply.replace(" ", f" {filler * 100_000}", 1)

    assert_valid_result(catalog, play(name, build_padded_reply), 35)


def find_efficient_steps_by_brute_force(exits, path):
    """Brute-force implementation of `find_efficient_steps`, which enumerates every walk."""
    unvisited = {room for visited_room in path for room in exits[visited_room].values()} - set(path)
    walks = [path[-1:]]
    while unvisited and not any(unvisited <= set(walk) for walk in walks):
        walks_with_neighbours = [(walk, set(exits[walk[-1]].values())) for walk in walks]
        walks = [[*walk, room] for walk, rooms in walks_with_neighbours for room in rooms - set(walk) or rooms]
    return {walk[1] for walk in walks if unvisited and unvisited <= set(walk)}


def build_path(exits, choices):
    path = [next(iter(exits))]
    for choice in choices:
        rooms = list(exits[path[-1]].values())
        path.append(rooms[choice % len(rooms)])
    return path


walks = st.lists(st.integers(0, 11), max_size=19)


@given(game_id=st.integers(40, 49), has_cycles=st.booleans(), choices=walks)
def test_efficient_steps_match_brute_force_on_the_largest_official_maps(
    mirror, load_first_case, game_id, has_cycles, choices
):
    name = f"large_cycle-{game_id}" if has_cycles else f"large-{game_id - 20}"
    exits = load_first_case(f"clembench/textmapworld/guesser/{name}").data["exits"]
    path = build_path(exits, choices)
    assert find_efficient_steps(exits, path) == find_efficient_steps_by_brute_force(exits, path)


@given(walks)
def test_efficient_steps_match_brute_force_on_a_fully_connected_grid(choices):
    positions = [(x, y) for x in range(3) for y in range(3)]
    exits = {
        str(position): {
            direction: str(step_position(position, direction))
            for direction in DIRECTION_OFFSETS
            if step_position(position, direction) in positions
        }
        for position in positions
    }
    path = build_path(exits, choices)
    assert find_efficient_steps(exits, path) == find_efficient_steps_by_brute_force(exits, path)
