"""Reproduces the results table of clemcore's `clem eval`, including its summation and rounding."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

from panelbench import Metrics, Score, Sheet

Row = list[str | float | None]


@cache
def get_game_name(panel_id: str) -> str:
    """Return the game's name in `panel_id`, such as `taboo` for `practice/clembench/taboo/guesser`."""
    return panel_id.removeprefix("practice/").removeprefix("train/").split("/")[1]


def results_table(games: Iterable[tuple[str, Metrics]]) -> dict[str, float | None]:
    """Return the `clem eval` row of one model or role order, as a mapping from column name to value.

    `games` yields the panel id and the metrics of each episode. An undefined value is None.
    """
    metrics_by_game: defaultdict[str, list[Metrics]] = defaultdict(list)
    for panel_id, metrics in games:
        metrics_by_game[get_game_name(panel_id)].append(metrics)

    table: dict[str, float | None] = {}
    for game, episodes in sorted(metrics_by_game.items()):
        table[f"{game}, % Played"] = _compute_rounded_mean([metrics["played"] for metrics in episodes], scale=100)
        table[f"{game}, Quality Score"] = _compute_rounded_mean([metrics["main_score"] for metrics in episodes])
    played, quality = (
        _compute_rounded_mean([table[f"{game}, {column}"] for game in sorted(metrics_by_game)])
        for column in ("% Played", "Quality Score")
    )
    score = None if played is None or quality is None else _round_like_numpy(played / 100 * quality)
    return {"-, clemscore": score, "all, Average % Played": played, "all, Average Quality Score": quality, **table}


def compute_clemscore(episodes: Sequence[Score]) -> float | None:
    """Return the clemscore of `episodes`, or None if all of them were aborted."""
    return results_table((episode.panel, episode.metrics) for episode in episodes)["-, clemscore"]


def build_breakdown(episodes: Sequence[Score]) -> Sheet:
    """Return a sheet with each game's % played and quality score, and a final row of their means."""
    table = results_table((episode.panel, episode.metrics) for episode in episodes)
    counts = Counter(get_game_name(episode.panel) for episode in episodes)
    rows: list[Row] = [
        [name, counts[name], table[f"{name}, % Played"], table[f"{name}, Quality Score"]] for name in sorted(counts)
    ]
    means: Row = ["all", len(episodes), table["all, Average % Played"], table["all, Average Quality Score"]]
    return Sheet("clemscore by game", ["game", "episodes", "% played", "quality"], [*rows, means])


def _compute_rounded_mean(values: Sequence[float | None], scale: int = 1) -> float | None:
    """Return the mean of the non-None `values` times `scale`, rounded to two decimals, or None if there are none.

    Uses Kahan summation, as pandas does; another summation algorithm can change the last digit.
    """
    defined = [value for value in values if value is not None]
    total = compensation = 0.0
    for value in defined:
        corrected = value - compensation
        next_total = total + corrected
        total, compensation = next_total, next_total - total - corrected
    return _round_like_numpy(total / len(defined) * scale) if defined else None


def _round_like_numpy(value: float) -> float:
    """Round `value` to two decimals as NumPy does, which can differ from `round(value, 2)`."""
    return round(value * 100) / 100
