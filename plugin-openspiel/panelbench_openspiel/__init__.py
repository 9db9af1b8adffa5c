"""OpenSpiel for panelbench: board and card games against ladders of fixed opponents."""

from panelbench import Panel, ReplayView, Scorer, SeatKind, Summary, hookimpl
from panelbench_openspiel.games import RULES_BY_GAME
from panelbench_openspiel.panels import list_panels, list_summaries
from panelbench_openspiel.policy import POLICY_PREFIX, LadderPolicy
from panelbench_openspiel.scoring import create_scorer
from panelbench_openspiel.view import create_view


@hookimpl
def panelbench_panels() -> list[Panel]:
    return [panel for rules in RULES_BY_GAME.values() for panel in list_panels(rules)]


@hookimpl
def panelbench_scorers() -> list[Scorer | Summary]:
    return [
        *map(create_scorer, RULES_BY_GAME.values()),
        *(summary for rules in RULES_BY_GAME.values() for summary in list_summaries(rules)),
    ]


@hookimpl
def panelbench_replays() -> list[ReplayView]:
    return list(map(create_view, RULES_BY_GAME.values()))


@hookimpl
def panelbench_seats() -> list[SeatKind]:
    return [SeatKind(POLICY_PREFIX, f"{POLICY_PREFIX}OPPONENT", lambda name, options: LadderPolicy(name))]
