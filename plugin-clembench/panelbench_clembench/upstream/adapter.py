"""Plays and scores with upstream's game masters and scorers, on clemcore. Imported only in the worker process."""

import logging
import os
import random
import sys
from collections.abc import Mapping, Sequence
from math import isnan, nan
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from panelbench import Adapter, Case, Metrics, NativeError, Score, Source, UpstreamTable
from panelbench_clembench.upstream.corpora import pin_corpora
from panelbench_clembench.upstream.episode import Episode, import_clemcore
from panelbench_clembench.upstream.fact_order import patch_fact_order


class ClemcoreAdapter(Adapter):
    """The adapter for all games. `games` maps each name to its `instances_path`, `roles` and `max_reply_count`."""

    def __init__(self, checkout: Path, sources: Mapping[Source, bytes], *, games: Mapping[str, Any]) -> None:
        os.environ["TQDM_DISABLE"] = "1"
        logging.disable()
        resolve_name("clemcore")
        pin_corpora({Path(source.path).name: content for source, content in sources.items()})
        self._configs = games
        self._games = {name: _load_game(name, checkout / config["instances_path"]) for name, config in games.items()}

    def play(self, table: UpstreamTable, case: Case, seed: int) -> Metrics:
        """Return upstream's `scores`, or its `error`. The bridge decides what an error means."""
        name = _get_game_name(table.panel)
        config, (benchmark, rows) = self._configs[name], self._games[name]
        random.seed(f"{seed}:{case.id}")  # Codenames' opponent draws from the global generator.
        episode = Episode(table, name, config["roles"], config["max_reply_count"])
        try:
            return {"scores": episode.play_and_score(benchmark, rows[case.id])}
        except NativeError as error:
            return {"error": str(error)}

    def summarise(self, summary: str, games: Sequence[Score]) -> float | None:
        rows = [
            {
                "game": _get_game_name(game.panel),
                "model": "learner",
                "metric": metric,
                "value": nan if value is None else value,
            }
            for game in games
            for metric, value in (("Played", game.metrics["played"]), ("Main Score", game.metrics["main_score"]))
        ]
        table = import_clemcore("clemeval:save_clem_table")(resolve_name("pandas:DataFrame")(rows), Path.cwd())
        value = float(table.loc["learner", "-, clemscore"])
        return None if isnan(value) else value


def _get_game_name(panel_id: str) -> str:
    return panel_id.split("/")[1]


def _load_game(name: str, instances_path: Path) -> tuple[Any, dict[str, Any]]:
    """Return upstream's benchmark object for a game, and its instance rows by case id."""
    directory = instances_path.parents[1]
    specs = import_clemcore("clemgame:GameSpec").from_directory(str(directory))
    [spec] = [spec for spec in specs if spec.game_name == name]
    spec.instances = instances_path.stem
    previous_modules, game_modules = set(sys.modules), {path.stem for path in directory.iterdir()}
    benchmark = import_clemcore("clemgame:GameBenchmark").load_from_spec(spec)
    if name == "adventuregame":
        patch_fact_order(benchmark)
    # Several games have a module of the same name, such as `utils`.
    for module_name in set(sys.modules) - previous_modules:
        if module_name.partition(".")[0] in game_modules:
            del sys.modules[module_name]
    rows = import_clemcore("clemgame:GameInstances").from_game_spec(spec)
    return benchmark, {f"{row['experiment']['name']}-{row['game_instance']['game_id']}": row for row in rows}
