"""The history of a run's size. Comparing runs at several sizes is repeated testing, which needs a correction."""

from collections.abc import Sequence
from datetime import UTC, datetime
from math import inf

from attrs import field, frozen

from panelbench_core.game.codec import converter
from panelbench_core.run.plan import Plan
from panelbench_core.store.reader import Store
from panelbench_core.store.records import Identity
from panelbench_core.store.writer import StoreWriter


@frozen
class Extent:
    """The values of `--sample`, `--repeats` and `--games` that a run has had since the time `started_at`."""

    sample_size: int | None
    repeat_count: int
    family_size: int
    started_at: datetime = field(eq=False)


def read_extents(store: Store) -> list[Extent]:
    """Return the extents at which the run was completed, oldest first, followed by its current extent."""
    with store.report_corruption():
        extents = converter.structure(store.read_metadata("extents", []), list[Extent])
    oldest_time = datetime.min.replace(tzinfo=UTC)
    return extents or [
        Extent(store.read_metadata("sample"), store.repeats, _get_family_size(store.identity), oldest_time)
    ]


def record_extent(store: StoreWriter, plan: Plan, *, is_resumed: bool) -> None:
    """Add the extent of `plan` to the history. Call it before the stored games are planned again."""
    extent = Extent(plan.sample, plan.repeats, _get_family_size(plan.identity), datetime.now(UTC))
    extents = read_extents(store) if is_resumed else []
    if extent in extents[-1:]:
        return
    if extents and any(game.is_selected and game.status != "scored" for game in store.iter_games()):
        extents.pop()  # The gate gives no verdict on an incomplete run, so this size is not a look.
    store.set_metadata("extents", [*extents, extent])


def count_looks(histories: Sequence[Sequence[Extent]]) -> int:
    """Return the number of looks (interim analyses): the sizes at which runs with these `histories` were comparable.

    Runs are compared on their shared games, so enlarging each run in turn adds one look, and comparing a new run with
    an old one is one look.
    """
    first_time = max(history[0].started_at for history in histories)
    sizes = set()
    for time in {max(extent.started_at, first_time) for history in histories for extent in history}:
        extents = [[extent for extent in history if extent.started_at <= time][-1] for history in histories]
        sample_size = min(extent.sample_size or inf for extent in extents)
        repeat_count = max(extent.repeat_count for extent in extents)
        sizes.add((sample_size, repeat_count, min(extent.family_size for extent in extents)))
    return len(sizes)


def _get_family_size(identity: Identity) -> int:
    return max((panel.size for panel in identity.panels if panel.is_generated), default=0)
