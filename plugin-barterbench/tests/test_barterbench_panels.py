"""The panels end to end, their prompt templates and their replay figures."""

import json
import shutil

import pytest

import panelbench
from panelbench import Reply, Score, mean
from panelbench_barterbench.generator import generate_scenario
from panelbench_barterbench.scoring import SCORER
from panelbench_barterbench.sources import SPICE_WARS, WORDING
from panelbench_barterbench.templates import LITERAL_LOCATIONS, extract_literals, load_practice_wording
from panelbench_barterbench.view import draw_match
from panelbench_conformance.traces.files import read_traces
from panelbench_registry.sources import Sources


@pytest.mark.parametrize("name", ["clean", "rough"])
def test_the_traces_are_reproduced(traces, name):
    assert not panelbench.conformance(traces=traces / f"barterbench-{name}.jsonl.gz").failures


def test_the_generator_gives_the_traced_scenarios(traces):
    holdout = next(line for line in read_traces(traces / "barterbench-clean.jsonl.gz") if "holdout" in line["panel"])
    assert len(holdout["games"]) == 10
    for seed, game in enumerate(holdout["games"], start=100_000):
        for agent in game["scenario"]["agents"]:
            del agent["role"]
        actual = generate_scenario(seed)
        assert json.dumps(actual) == json.dumps({key: game["scenario"][key] for key in actual})


@pytest.mark.parametrize(("concurrency", "is_interrupted"), [(1, False), (64, False), (8, True)])
def test_a_run_over_http_matches_upstreams_requests_and_scores(cli, provider, traces, concurrency, is_interrupted):
    path = traces / "barterbench-clean.jsonl.gz"
    server = provider("--traces", path)
    run_arguments = ("run", "barterbench", "--policy", "openai/learner", "--base-url", server.url, "--out", "run")
    run_arguments += ("--profile", "native")  # The recorded replies have reasoning.
    if is_interrupted:
        cli(*run_arguments, "--concurrency", concurrency, "--token-budget", 500_000, status=1)
        assert 0 < server.fetch_stats()["answered"] < 1200
    cli(*run_arguments, "--concurrency", concurrency)

    stats, stored_run = server.fetch_stats(), panelbench.load("run")
    assert (stats["answered"], stats["unrecorded"]) == (1200, 0)
    assert stats["settings"] == [{"temperature": 1, "max_tokens": 512, "tool_choice": "required"}]
    traced_scores = {
        line["panel"]: [game["primary"] for game in line["games"]] for line in read_traces(path) if not line["seed"]
    }
    assert {(game["panel"], game["index"]): game["primary"] for game in stored_run.games()} == {
        (panel, index): primary for panel, scores in traced_scores.items() for index, primary in enumerate(scores)
    }
    assert {panel["id"]: panel["primary"] for panel in stored_run.report()["panels"]} == {
        panel: round(mean(scores), 4) for panel, scores in traced_scores.items()
    }


def test_spice_wars_has_one_component_and_the_holdout_has_ten(mirror):
    games = panelbench.run("barterbench", policy="control/invalid").games()
    assert {game["metrics"]["unparsed_replies"] for game in games} == {60}
    spice_wars_games, holdout_games = (
        [game for game in games if name in game["panel"]] for name in ("spice", "holdout")
    )
    assert {(game["primary"], game["component"]) for game in spice_wars_games} == {
        (0, spice_wars_games[0]["component"])
    }
    assert len({game["component"] for game in holdout_games}) == 10


@pytest.mark.parametrize("panel", ["practice/barterbench", "barterbench/spice-wars", "barterbench/procedural-holdout"])
def test_the_reference_policy_outscores_the_anchors_with_valid_moves(request, panel):
    if not panel.startswith("practice"):
        request.getfixturevalue("mirror")
    games = [game["metrics"] for game in panelbench.run(panel, policy="reference").games()]
    assert mean(game["goal_completion"] - game["anchor_goal_completion"] for game in games) > 0.2
    assert {game["invalid_moves"] for game in games} == {0}


def test_a_draw_is_not_a_win_and_has_a_match_score_of_one_half():
    results = [(0.3333, 1.0), (0.5, 0.5), (0.1, 0.0)]
    games = [
        Score(
            "",
            0,
            "",
            completion,
            {"goal_completion": completion, "anchor_goal_completion": 0.5, "anchor_match_score": match_score},
            list,
        )
        for completion, match_score in results
    ]
    assert SCORER.compute_panel_metrics(games) == {
        "goal_completion": 0.3111,
        "anchor_goal_completion": 0.5,
        "anchor_match_score": 0.5,
        "wins": 1,
        "losses": 1,
        "draws": 1,
        "win_rate": 0.3333,
    }


@pytest.mark.parametrize(("initial_count", "match_score"), [(47, 0), (49, 0.5), (51, 0.5), (53, 1)])
def test_a_match_is_a_draw_within_two_points_of_the_anchors(play, play_three_learners, initial_count, match_score):
    agents = [{"inventory": {"tea": 50}, "target": {"tea": 100}}] * 2
    agents[play_three_learners.seats[0]] = {"inventory": {"tea": initial_count}, "target": {"tea": 100}}
    assert play({"max_rounds": 1, "agents": agents}, ["no move"]).metrics["anchor_match_score"] == match_score


def test_literals_are_extracted_without_executing_the_code():
    code = 'raise SystemExit\né = f"to {1 / 0:.0f} " "and " f"{x!r}!"\ny = [{"a": [1, "b"]}]\nz = "plain".strip()'
    locations = {"template": ("m.py", 2, 5), "nested": ("m.py", 3, 4), "text": ("m.py", 4, 4)}
    literals = json.loads(extract_literals({"m.py": code.encode()}, locations))
    assert literals == {"template": "to {} and {}!", "nested": [{"a": [1, "b"]}], "text": "plain"}


def test_the_wording_is_derived_from_the_real_files(upstream, mirror, monkeypatch):
    monkeypatch.setenv("PANELBENCH_MIRROR", str(upstream))
    assert not (upstream / WORDING.path).exists()
    assert Sources().read(WORDING) == (mirror / WORDING.path).read_bytes()


def test_an_official_panel_never_falls_back_to_other_wording(mirror, tmp_path, monkeypatch):
    incomplete_mirror = tmp_path / "mirror"
    (incomplete_mirror / SPICE_WARS.path).parent.mkdir(parents=True)
    shutil.copyfile(mirror / SPICE_WARS.path, incomplete_mirror / SPICE_WARS.path)
    monkeypatch.setenv("PANELBENCH_MIRROR", str(incomplete_mirror))
    with pytest.raises(panelbench.SetupError, match=r"wording\.json is missing"):
        panelbench.run("barterbench", policy="reference")
    (incomplete_mirror / WORDING.path).write_text(json.dumps(load_practice_wording()))
    with pytest.raises(panelbench.SetupError, match=r"wording\.json was altered"):
        panelbench.run("barterbench", policy="reference")


def test_the_practice_wording_has_the_same_keys_and_fields(mirror):
    practice, official = load_practice_wording(), json.loads(Sources().read(WORDING))
    assert list(practice) == list(official) == list(LITERAL_LOCATIONS)
    assert all(practice[key].count("{}") == text.count("{}") for key, text in official.items() if isinstance(text, str))


def test_the_figures_show_inventories_and_trades_by_round(play_three_learners):
    offer = Reply.calling("post_offer", give={"gold": 2}, want={"tea": 1.5})
    progress, standings, activity, trades, holdings, _ = draw_match(
        play_three_learners([offer], [None, Reply.calling("accept_offer", offer_id=1)]).replay
    )
    assert progress.series == {"learners": [0, 0, 0.5, 0.5], "anchors": [0, 0, 0, 0]}
    assert [cell.text for cell in standings.rows[play_three_learners.seats[0]][1:-1]] == ["2", "1 of 2", "0"]
    assert activity.series["between learners"] == [0, 1, 0]
    assert [row[::2] for row in trades.rows] == [[2, "2 gold", "1 tea"]]
    assert [[cell.text for cell in row[2:4]] for row in holdings.rows] == [["2 (-2)", "1 (+1)"], ["2 (+2)", "3 (-1)"]]


def test_remarks_show_rounds_anchor_moves_and_move_results(play_three_learners):
    poster, accepter, _ = play_three_learners.seats
    offer = Reply.calling("post_offer", give={"gold": 2}, want={"tea": 1})
    accept = Reply.calling("accept_offer", offer_id=1)
    lines = draw_match(play_three_learners([offer], [None, accept, accept]).replay)[-1].lines
    assert [(calls, line.text) for calls, line in lines if getattr(line, "tone", "") == "accent"] == [
        (0, "Round 1"), (3, "Round 2"), (6, "Round 3")
    ]  # fmt: skip
    texts = [getattr(line, "text", line) for _, line in lines]
    assert texts.count(f"trader{poster ^ 1} passes") == 3
    assert [line for line in texts if not line.startswith("Round") and not line.endswith("passes")] == [
        f"trader{poster}'s offer is #1",
        f"trader{accepter} takes #1: 2 gold from trader{poster} for 1 tea",
    ]
