"""BarterBench plugin: five learners and five random agents ("anchors") trade items to reach private targets."""

from panelbench import Panel, ReplayView, Scorer, hookimpl
from panelbench_barterbench.panels import PANELS
from panelbench_barterbench.scoring import SCORER
from panelbench_barterbench.view import VIEW


@hookimpl
def panelbench_panels() -> list[Panel]:
    return PANELS


@hookimpl
def panelbench_scorers() -> list[Scorer]:
    return [SCORER]


@hookimpl
def panelbench_replays() -> list[ReplayView]:
    return [VIEW]
