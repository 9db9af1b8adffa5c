from types import SimpleNamespace

import pytest

from panelbench import Case, Catalog, Game, Metric, Panel, RosterSeat, Scorer, Settings, Summary, hookimpl


def count_used_calls(replay):
    return {"points": len(replay.used_calls)}


@pytest.fixture
def build_catalog():
    """Return a function that builds a catalog with the panels toy/a and toy/b and the summary toy."""

    def build(play, score=count_used_calls, games=1, aggregate=None, **settings):
        game = Game(name="toy", play=play, prompt_version="1", parser_version="1")
        panels = [
            Panel(
                id=f"toy/{name}",
                game=game,
                size=games,
                load=lambda read, name=name: [
                    Case(f"{name}{index}", f"{name}{index}", {"index": index}) for index in range(games)
                ],
                roster=(RosterSeat("player", "learner"), RosterSeat("dealer", "program")),
                settings=Settings(**settings),
            )
            for name in "ab"
        ]
        metrics = {"points": Metric(0, 100)}
        scorer = Scorer(game="toy", version="1", primary="points", metrics=metrics, score=score, aggregate=aggregate)
        plugin = SimpleNamespace(
            panelbench_panels=hookimpl(lambda: panels),
            panelbench_scorers=hookimpl(lambda: [scorer, Summary(id="toy", panels=("toy/a", "toy/b"))]),
        )
        return Catalog().register(plugin, "toy")

    return build
