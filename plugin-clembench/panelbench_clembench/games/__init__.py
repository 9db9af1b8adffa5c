"""The games of clembench 3.0. Each is a package whose `declaration.py` declares it as `GAME`."""

from importlib import import_module

from panelbench_clembench.game import ClemGame

NAMES = (
    "taboo",
    "referencegame",
    "privateshared",
    "textmapworld",
    "textmapworld_graphreasoning",
    "textmapworld_specificroom",
    "adventuregame",
    "clean_up",
    "codenames",
    "dond",
    "guesswhat",
    "hot_air_balloon",
    "imagegame",
    "matchit_ascii",
    "wordle",
    "wordle_withclue",
    "wordle_withcritic",
)
"""The games that clemscore averages over. Adding one makes the result incomparable with the leaderboard's."""
GAMES: dict[str, ClemGame] = {name: import_module(f"{__name__}.{name}.declaration").GAME for name in NAMES}
SINGLE_PANEL_GAMES = [GAMES[name] for name in ("taboo", "referencegame", "privateshared", "textmapworld")]
"""The games that are also in the selector `clembench`."""
