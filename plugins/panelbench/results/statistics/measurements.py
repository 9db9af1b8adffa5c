"""Scores as reports and comparisons state them. Field names are JSON keys."""

from collections import Counter
from collections.abc import Iterable, Sequence
from enum import Enum
from typing import Self

from attrs import field, frozen

from panelbench.results.serialization import flatten
from panelbench.results.statistics.intervals import Interval
from panelbench_core.store.records import GameRecord


class NoIntervalReason(Enum):
    """Why a score has no interval."""

    INCOMPLETE = "incomplete"
    UNDEFINED = "undefined"
    NOT_SAMPLED = "not sampled"
    ONE_COMPONENT = "one component"
    NOT_A_MEAN = "not a mean"
    NO_SPREAD = "no spread"
    TOO_FEW_GAMES = "too few games"
    NEEDS_PLUGIN = "needs plugin"
    PAIRS_MISSING = "pairs missing"


@frozen(kw_only=True)
class ScoreWithInterval:
    """A score in `value` or an estimate in `estimate`, never both, so that no program confuses them."""

    value: float | None
    estimate: float | None
    interval: Interval | None
    no_interval: NoIntervalReason | None

    @classmethod
    def create(
        cls, score: float | None, interval: Interval | None, reason: NoIntervalReason | None, *, is_estimate: bool
    ) -> Self:
        """Return `score` with `interval`. Without an interval or a `reason`, the reason is zero variance."""
        return cls(
            value=None if is_estimate else score,
            estimate=score if is_estimate else None,
            interval=interval,
            no_interval=None if interval else reason or NoIntervalReason.NO_SPREAD,
        )

    @property
    def value_or_estimate(self) -> float | None:
        return self.estimate if self.value is None else self.value


@frozen
class StatusCounts:
    """The number of planned games, in total and by status."""

    planned: int
    scored: int
    failed: int
    pending: int

    @classmethod
    def from_games(cls, games: Iterable[GameRecord]) -> Self:
        counts = Counter[str]()
        for game in games:
            counts[game.status] += game.planned_count
        return cls(counts.total(), counts["scored"], counts["failed"], counts["pending"])


@frozen
class RepeatScores:
    """The score of each repeat, and their standard deviation."""

    values: Sequence[float]
    sd: float


@frozen(kw_only=True)
class Measurement:
    """One run's score on a panel or summary.

    `games` is the episode count of the official score, and `counted` is the number that this score is computed from.
    """

    score: ScoreWithInterval = field(metadata=flatten())
    bounds: Interval | None
    complete: bool
    games: int
    status_counts: StatusCounts = field(metadata=flatten())
    counted: int
    repeats: RepeatScores | None


@frozen(kw_only=True)
class GroupDescription:
    """What a panel or summary measures. It is `native` if the benchmark defines it."""

    id: str
    native: bool
    metric: str | None
    limits: Interval | None
    components: int
    labels: Sequence[str]
    about: str
    why_undefined: str
