import panelbench
from panelbench import GameFailed
from panelbench_dealnodeal.view import VIEW

PANEL = "practice/dealnodeal/role1/000"


def play_and_draw(policy):
    run = panelbench.run(PANEL, policy=policy, partner="reference", out="run")
    assert len(run.games()) == 10
    return [(game, VIEW.draw(replay)) for game, replay in zip(run.games(), run.replays(), strict=True)]


def test_the_allocation_table_and_the_bars_match_the_metrics():
    for game, (_, allocation_table, bars) in play_and_draw("reference"):
        assert allocation_table.rows[1][0] == "seat1 (learner)"
        assert allocation_table.rows[1][-1].text.split()[0] == str(game["primary"])
        assert allocation_table.rows[2][-1].text == "deal"
        assert [sum(points) for points in zip(*bars.series.values(), strict=True)] == game["metrics"]["rewards"]


def test_an_invalid_selection_is_marked():
    for game, (_, allocation_table, bars) in play_and_draw("control/invalid-allocation"):
        assert allocation_table.rows[1][-1].text == "invalid"
        assert (allocation_table.rows[2][-1].text == "deal") == (bars.title == "Points won") == game["metrics"]["agree"]


def test_a_failed_episode_shows_only_the_scenario():
    def raise_transport_error(request):
        raise GameFailed("transport", "no route")

    assert [[figure.title for figure in figures] for _, figures in play_and_draw(raise_transport_error)] == [
        ["The pile and its values"]
    ] * 10
