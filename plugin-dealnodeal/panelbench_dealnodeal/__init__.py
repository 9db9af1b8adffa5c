"""Deal-or-No-Deal for panelbench: two seats split books, hats and balls."""

from panelbench import Panel, ReplayView, Scorer, Summary, hookimpl
from panelbench_dealnodeal.panels import FAMILY, PANELS_BY_ROLE
from panelbench_dealnodeal.scoring import SCORER
from panelbench_dealnodeal.view import VIEW


@hookimpl
def panelbench_panels() -> list[Panel]:
    return [*(panel for panels in PANELS_BY_ROLE.values() for panel in panels), FAMILY]


@hookimpl
def panelbench_scorers() -> list[Scorer | Summary]:
    summaries = [
        Summary(id=name, panels=tuple(panel.id for panel in panels)) for name, panels in PANELS_BY_ROLE.items()
    ]
    return [SCORER, *summaries]


@hookimpl
def panelbench_replays() -> list[ReplayView]:
    return [VIEW]
