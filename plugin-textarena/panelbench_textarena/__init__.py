"""TextArena for panelbench: the library's games, with its own prompts, parsers and rewards."""

from panelbench import Panel, ReplayView, Scorer, Summary, hookimpl
from panelbench_textarena.games import GAME_SPECS
from panelbench_textarena.panels import create_panels, create_summaries
from panelbench_textarena.scoring import create_scorer
from panelbench_textarena.view import draw_episode, draw_for_seat


@hookimpl
def panelbench_panels() -> list[Panel]:
    return [panel for spec in GAME_SPECS for panel in create_panels(spec)]


@hookimpl
def panelbench_scorers() -> list[Scorer | Summary]:
    return [*map(create_scorer, GAME_SPECS), *(summary for spec in GAME_SPECS for summary in create_summaries(spec))]


@hookimpl
def panelbench_replays() -> list[ReplayView]:
    return [ReplayView(spec.game_name, draw_episode, draw_for_seat) for spec in GAME_SPECS]
