"""Declares upstream's code as a second driver. `files.json` pins each game's code, by commit."""

import json
from collections.abc import Sequence
from pathlib import Path

from panelbench import Upstream
from panelbench_clembench.game import ClemGame
from panelbench_clembench.games import GAMES, SINGLE_PANEL_GAMES
from panelbench_clembench.prompts import PROMPT_TEXTS
from panelbench_clembench.sources import LATER_COMMIT, RELEASE_COMMIT, REPOSITORY

_CODE_HASHES = json.loads(Path(__file__).with_name("files.json").read_bytes())
_REQUIREMENTS = (
    "clemcore==3.7.2",
    "jinja2",
    "lark",
    "matplotlib",
    "networkx",
    "nltk>=3.10.4,<4",
    "pillow",
    "regex",
    "requests",
    "scikit-learn",
    "sympy",
)


def _declare_upstream(bridge_class: str, commit: str, games: Sequence[ClemGame]) -> Upstream:
    sources = [source for game in games for source in game.instances.list_sources(*game.instances.experiments)]
    checkout_sources = [source for source in sources if source.path.startswith("clembench/") and source != PROMPT_TEXTS]
    files = {path: sha256 for game in games for path, sha256 in _CODE_HASHES[commit].get(game.name, {}).items()}
    lexicons = [lexicon.source for game in games for lexicon in game.instances.lexicons]
    corpora = [source for source in sources if source.path.startswith("nltk_data/")]
    game_configs = {
        game.name: {
            "instances_path": game.instances.source.path.removeprefix("clembench/"),
            "roles": game.roles,
            "max_reply_count": game.max_replies,
        }
        for game in games
    }
    return Upstream(
        repository=REPOSITORY,
        commit=commit,
        files=files | {source.path.removeprefix("clembench/"): source.sha256 for source in checkout_sources},
        adapter=f"{__name__}.adapter:ClemcoreAdapter",
        bridge=f"{__name__}.bridge:{bridge_class}",
        options={"games": game_configs},
        sources=tuple(dict.fromkeys([*lexicons, *corpora])),
        python=(3, 11),
        requirements=_REQUIREMENTS,
        constraints=Path(__file__).with_name("constraints.txt"),
    )


UPSTREAM_FOR_SINGLE_PANELS = _declare_upstream("SinglePanelBridge", LATER_COMMIT, SINGLE_PANEL_GAMES)
UPSTREAM_FOR_LEADERBOARD = {
    commit: _declare_upstream("LeaderboardBridge", commit, [game for game in GAMES.values() if game.commit == commit])
    for commit in (LATER_COMMIT, RELEASE_COMMIT)
}
