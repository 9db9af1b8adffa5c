"""Compares clembench-v3 with episodes that upstream's code played: scripted traces and published model episodes.

A file `published/GAME.py` may define these hooks. `prepare_case(case, episode, monkeypatch)` returns the case to play.
`explain_difference(episode, difference)` returns the cause of a known difference, or None. `EXPECTED_DIFFERENCE_COUNTS`
maps each set of causes to its episode count. `complete_instance(instance, read_source)` adds data that the pinned
sources lack.
"""

import asyncio
import gzip
import json
import runpy
from collections import Counter
from pathlib import Path

import pytest

from panelbench_clembench.games import GAMES
from panelbench_conformance.traces import iter_game_differences, play_traced

UNTRACED_GAMES = {"taboo", "referencegame", "privateshared", "textmapworld"}
PUBLISHED_EPISODE_COUNTS = {
    **dict.fromkeys(["wordle", "wordle_withclue", "wordle_withcritic"], 420),
    **dict.fromkeys(["textmapworld_graphreasoning", "textmapworld_specificroom"], 420),
    "adventuregame": 560,
    "clean_up": 211,
    "codenames": 1194,
    "dond": 558,
    "guesswhat": 663,
    "imagegame": 560,
    "matchit_ascii": 553,
    "privateshared": 700,
    "referencegame": 1260,
    "taboo": 840,
    "textmapworld": 700,
}
"""Each game's count of published episodes: 9,899 in all."""
HASH_ORDER_DEPENDENT_GAMES = {"adventuregame"}
"""Games whose upstream prompts depend on hash order. Their own tests compare prompts ignoring word order."""


def read_json_lines(path):
    with gzip.open(path, "rt", encoding="utf-8") as file:
        yield from map(json.loads, file)


@pytest.fixture
def find_differences(catalog, check_explanations):
    async def compare_episode(game, case, traced_episode):
        panel = catalog.panels[f"clembench-v3/{game.name}"]
        scorer = catalog.scorer(panel)
        result = await play_traced(panel, scorer, case, 0, traced_episode)
        if result.metrics is not None:
            check_explanations(result)
        return list(iter_game_differences(scorer, result, traced_episode))

    return compare_episode


@pytest.mark.parametrize("name", [name for name in GAMES if name not in UNTRACED_GAMES])
def test_the_traces_are_reproduced(catalog, find_differences, read_source, traces, name):
    game, panel = GAMES[name], catalog.panels[f"clembench-v3/{name}"]
    line = next(line for line in read_json_lines(traces / "clembench-v3.jsonl.gz") if line["panel"] == panel.id)
    cases = panel.load(read_source)
    assert len(cases) == panel.size > 0
    assert [case.id for case in cases] == [traced_episode["case"] for traced_episode in line["games"]]

    async def compare_episodes():
        differences = []
        for case, traced_episode in zip(cases, line["games"], strict=True):
            for call in traced_episode["calls"]:
                call["seat"] = game.roles[int(call["seat"].removeprefix("player")) - 1]
                if name in HASH_ORDER_DEPENDENT_GAMES:
                    call.pop("request", None)
            differences += [
                f"{case.id}: {difference}" for difference in (await find_differences(game, case, traced_episode))[:1]
            ]
        return differences

    differences = asyncio.run(compare_episodes())
    assert not differences, f"{len(differences)} episodes differ:\n" + "\n".join(differences[:10])


def convert_to_trace(game, episode):
    replies = [iter(seat_replies) for seat_replies in episode["replies"]]
    calls = []
    for request in episode["requests"] or [{"player": 1} for _ in episode["replies"][0]]:
        seat_index = request["player"] - 1
        call = {"seat": game.roles[seat_index], "reply": {"content": next(replies[seat_index])}}
        if "request_sha256" in request:
            call["request_sha256"] = request["request_sha256"]
        if "request" in request:
            call["request"] = {"messages": [{"role": role, "content": text} for role, text in request["request"]]}
        calls.append(call)
    scores = {game.implementation.trace_names.get(name, name): value for name, value in episode["published"].items()}
    primary = 0 if scores["Aborted"] or scores.get("Main Score", "NaN") == "NaN" else scores["Main Score"]
    return {"calls": calls, "outcome": "scored", "primary": primary, "native": {"episode scores": scores}}


@pytest.mark.parametrize("name", PUBLISHED_EPISODE_COUNTS)
def test_replayed_published_episodes_match_their_published_scores(
    find_differences, read_source, published, monkeypatch, name
):
    game, hooks_file = GAMES[name], Path(__file__).with_name("published") / f"{name}.py"
    hooks = runpy.run_path(hooks_file) if hooks_file.exists() else {}
    prepare_case, explain_difference = (
        hooks.get("prepare_case", lambda case, *_: case),
        hooks.get("explain_difference", lambda *_: None),
    )
    cases = {}
    for row in read_json_lines(published / f"{name}.instances.jsonl.gz"):
        instance = hooks.get("complete_instance", lambda instance, _: instance)(row["instance"], read_source)
        cases[row["case"]] = game.build_case(
            row["case"], game.build_case_data(read_source, row["experiment"], instance)
        )
    unexplained_differences, counts_by_causes = [], Counter()

    async def compare_episodes():
        for index, episode in enumerate(read_json_lines(published / f"{name}.episodes.jsonl.gz")):
            case = prepare_case(cases[episode["case"]], episode, monkeypatch)
            differences = await find_differences(game, case, convert_to_trace(game, episode))
            causes = {difference: explain_difference(episode, difference) for difference in differences}
            counts_by_causes[frozenset(causes.values())] += 1
            unexplained_differences.extend(
                [f"episode {index}, {case.id}: {difference}" for difference in differences if not causes[difference]][
                    :1
                ]
            )

    asyncio.run(compare_episodes())
    assert not unexplained_differences, f"{len(unexplained_differences)} episodes differ:\n" + "\n".join(
        unexplained_differences[:10]
    )
    expected_counts = hooks.get("EXPECTED_DIFFERENCE_COUNTS", {})
    assert counts_by_causes == {
        **expected_counts,
        frozenset(): PUBLISHED_EPISODE_COUNTS[name] - sum(expected_counts.values()),
    }
