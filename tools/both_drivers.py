"""For differential tests: plays a game with panelbench's driver, and replays its replies with upstream's."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from attrs import frozen

from panelbench import Case, Catalog, Panel, Reply, Request
from panelbench.upstream.catalog import open_upstream_catalog
from panelbench.upstream.crosscheck import EXPECTED_LABEL, find_divergence, replay_game
from panelbench_conformance.differences import iter_differences
from panelbench_conformance.traces import build_score, play_traced
from panelbench_conformance.traces.files import read_traces
from panelbench_core.game.journal import Journal
from panelbench_core.game.play import GameResult, play_game
from panelbench_core.spec.seat import create_scripted_seat
from panelbench_registry.digests import load_cases
from panelbench_registry.selectors import select
from panelbench_registry.sources import Sources


@frozen
class BothDrivers:
    """Each `assert_` method raises at the first difference, and returns the results of panelbench's driver."""

    catalog: Catalog
    upstream_catalog: Catalog
    cases: dict[Panel, Sequence[Case]]

    def assert_same_game(
        self, panel: Panel, case: Case, seed: int, script: Callable[[Request], str | Reply]
    ) -> GameResult:
        return self._assert_same(panel, [self._play_game(panel, case, seed, script)])[0]

    def assert_same_under_controls(self) -> list[GameResult]:
        results = []
        for panel, cases in self.cases.items():
            for control in panel.game.controls.values():
                games = [self._play_game(panel, case, 0, partial(control.reply, case)) for case in cases]
                results += self._assert_same(panel, games)
        return results

    def assert_same_on_traces(self, path: Path) -> list[GameResult]:
        results = []
        for line in read_traces(path):
            panel = self.catalog.panels[line["panel"]]
            traces = zip(self.cases[panel], line["games"], strict=True)
            scorer = self.catalog.scorer(panel)
            games = [asyncio.run(play_traced(panel, scorer, case, line["seed"], trace)) for case, trace in traces]
            results += self._assert_same(panel, games)
        return results

    def _play_game(self, panel: Panel, case: Case, seed: int, script: Callable[[Request], str | Reply]) -> GameResult:
        journal = Journal(seat=create_scripted_seat(script))
        return asyncio.run(play_game(panel, self.catalog.scorer(panel), case, seed, journal))

    def _assert_same(self, panel: Panel, games: list[GameResult]) -> list[GameResult]:
        upstream_panel, upstream_scorer = self.upstream_catalog.panels[panel.id], self.upstream_catalog.scorer(panel)
        upstream_games = [asyncio.run(replay_game(upstream_panel, upstream_scorer, game.replay)) for game in games]
        for game, upstream_game in zip(games, upstream_games, strict=True):
            location, failure = f"{panel.id}, {game.replay.case.id}", game.replay.failure
            assert failure is None or failure.kind == "native_error", f"{location}: {failure}"
            divergence = find_divergence(upstream_game, game)
            assert divergence is None, f"{location}: {divergence}"
        if all(game.replay.failure is None for game in games):
            expected, actual = (
                scorer.compute_panel_metrics([build_score(game, index) for index, game in enumerate(results)])
                for scorer, results in ((self.catalog.scorer(panel), games), (upstream_scorer, upstream_games))
            )
            difference = next(iter_differences(panel.id, actual, expected, EXPECTED_LABEL), None)
            assert difference is None, difference
        return games


@contextmanager
def open_both_drivers(selector: str, *checkouts: Path) -> Iterator[BothDrivers]:
    catalog, sources = Catalog.installed(), Sources()
    panels = select(catalog, [selector])
    with open_upstream_catalog(catalog, panels, checkouts) as delegating_catalog:
        yield BothDrivers(catalog, delegating_catalog, {panel: load_cases(panel, sources.read) for panel in panels})
