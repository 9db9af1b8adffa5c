"""A score group: the games of one panel or summary, with the score or estimate that they give."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import islice
from math import fsum
from statistics import stdev

from attrs import frozen

from panelbench.results.labels import SAMPLE, SELECTION, Label, LabelName
from panelbench.results.statistics.clusters import CorrelationKeys, merge_components
from panelbench.results.statistics.intervals import Interval, JackknifeStratum, Statistic
from panelbench.results.statistics.measurements import (
    GroupDescription,
    Measurement,
    NoIntervalReason,
    RepeatScores,
    ScoreWithInterval,
    StatusCounts,
)
from panelbench_core.run.sampling import GameKey, Stratum
from panelbench_core.store.records import Aggregate, GameRecord, SummaryRecord

MAX_HEADLINE_PANELS = 10


@frozen(kw_only=True, slots=False)
class ScoreGroup:
    """The episodes and score of one panel or summary in one run.

    `games` are all of the group's games in the run. `counted_games` are those in its score, such as a sample.

    `official_count` is the number of games that the official score needs, and `selected_count` how many of those
    are in the selected panels. Both count each repeat. `limits` is the range of the score, and `game_limits` that of
    one game's primary score. The estimate of a mean needs no `aggregate`.
    """

    id: str
    summary: SummaryRecord | None = None
    metric: str | None
    limits: Interval | None
    game_limits: Interval
    is_mean: bool
    official_count: int
    selected_count: int
    games: Sequence[GameRecord]
    counted_games: Sequence[GameRecord]
    strata: Mapping[str, Stratum]
    correlation_keys: CorrelationKeys
    aggregate: Aggregate | None
    run_labels: Sequence[Label]
    stored_bounds: Interval | None = None

    @property
    def is_estimate(self) -> bool:
        return len(self.counted_games) != self.official_count

    @property
    def lower_is_better(self) -> bool:
        return self.summary is not None and self.summary.lower_is_better

    @cached_property
    def is_scored(self) -> bool:
        """Whether every counted game is scored."""
        return all(game.status == "scored" for game in self.counted_games)

    @property
    def error(self) -> str | None:
        return self.aggregate.error if self.aggregate else None

    @property
    def is_complete(self) -> bool:
        return not self.is_estimate and self.aggregate is not None and not self.error

    @property
    def estimate_labels(self) -> list[Label]:
        """The labels that say why the score is an estimate."""
        is_sample = len(self.counted_games) < self.selected_count
        return [SAMPLE] * is_sample + [SELECTION] * (self.selected_count < self.official_count)

    @property
    def labels(self) -> list[Label]:
        return [label for label in self.run_labels if label != SAMPLE] + self.estimate_labels

    @property
    def has_cached_replies(self) -> bool:
        return any(label.name == LabelName.CACHED_REPLIES for label in self.run_labels)

    @cached_property
    def score(self) -> float | None:
        """The score, or the estimate of it."""
        if not self.counted_games or not self.is_scored:
            return None
        if self.is_estimate and self.is_mean:
            return self._compute_mean(self.counted_games)
        return self.aggregate.value if self.aggregate else None

    @cached_property
    def components(self) -> dict[GameKey, str]:
        """The sampling component of each counted game."""
        return {(game.panel, game.index): game.component for game in self.counted_games}

    @cached_property
    def clusters(self) -> dict[GameKey, str]:
        """The independent unit of each counted game. Jackknife replicates are stored for unmerged components."""
        return merge_components(self.components, self.correlation_keys) if self.is_mean else self.components

    @cached_property
    def cluster_count(self) -> int:
        return len(set(self.clusters.values()))

    @cached_property
    def game_scores(self) -> dict[GameKey, float]:
        """The mean over repeats of each counted game that is scored in all its repeats."""
        scores_by_game: defaultdict[GameKey, list[float | None]] = defaultdict(list)
        for game in self.counted_games:
            scores_by_game[game.panel, game.index].append(game.primary)
        return {
            key: fsum(filter(None, scores)) / len(scores)
            for key, scores in scores_by_game.items()
            if None not in scores
        }

    @property
    def no_statistic_reason(self) -> NoIntervalReason | None:
        """Why the variance of the score cannot be estimated, or None if it can."""
        if not self.counted_games:
            return NoIntervalReason.NOT_SAMPLED
        if not self.is_scored or self.error or not (self.is_estimate or self.aggregate):
            return NoIntervalReason.INCOMPLETE
        if self.aggregate and self.score is None:
            return NoIntervalReason.UNDEFINED
        if self.score is not None and self.cluster_count == 1:
            return NoIntervalReason.ONE_COMPONENT
        if self.is_mean:
            return None
        if not self.summary:
            return NoIntervalReason.NOT_A_MEAN
        if not self.aggregate or not (self.aggregate.replicates or self.aggregate.strata):
            return NoIntervalReason.NEEDS_PLUGIN
        replicates = self.aggregate.replicates
        return NoIntervalReason.TOO_FEW_GAMES if not replicates or None in replicates else None

    def compute_weights(self, games: Collection[GameKey]) -> list[float]:
        """Return the inverse sampling rate of each of `games`, since strata may be sampled at different rates."""
        strata = [self.strata[panel_id] for panel_id, _ in games]
        counts = Counter(strata)
        return [stratum.games / counts[stratum] for stratum in strata]

    def list_jackknife_strata(self) -> list[JackknifeStratum]:
        """Return the stored replicates by stratum. `no_statistic_reason` must be None."""
        assert self.aggregate
        replicates = (replicate for replicate in self.aggregate.replicates if replicate is not None)
        return [
            JackknifeStratum(list(islice(replicates, count)), sampling_fraction)
            for count, sampling_fraction in self.aggregate.strata or [(len(self.aggregate.replicates), 1)]
        ]

    def compute_statistic(self, *, is_finite_population: bool) -> Statistic:
        """Return the score with its variance. `no_statistic_reason` must be None.

        With `is_finite_population`, the target is the score on the official games, and the only error is that of
        drawing components. Otherwise it is the expected score on games of the same kind.
        """
        assert self.score is not None
        if not self.is_mean:
            strata = [
                JackknifeStratum(replicates, sampling_fraction * is_finite_population)
                for replicates, sampling_fraction in self.list_jackknife_strata()
            ]
            return Statistic.from_jackknife(self.score, strata, self.cluster_count)
        units = self.components if is_finite_population else self.clusters
        statistic = Statistic.from_mean(
            ((units[key], score) for key, score in self.game_scores.items()),
            weights=self.compute_weights(self.game_scores),
            sampling_fraction=len(self.counted_games) / self.official_count * is_finite_population,
        )
        assert statistic
        return statistic

    def measure(self) -> Measurement:
        """Return the score or estimate, with its interval, its bounds and its game counts."""
        reason, bounds = self.no_statistic_reason, self._compute_bounds()
        interval = None if reason else self._compute_interval()
        if interval and bounds and self.score is not None and bounds[0] <= self.score <= bounds[1]:
            interval = max(interval[0], bounds[0]), min(interval[1], bounds[1])
        return Measurement(
            score=ScoreWithInterval.create(self.score, interval, reason, is_estimate=self.is_estimate),
            bounds=bounds,
            complete=self.is_complete,
            games=self.official_count,
            status_counts=StatusCounts.from_games(self.games),
            counted=len(self.counted_games),
            repeats=self._compute_repeat_scores(),
        )

    def describe(self, labels: Iterable[Label]) -> GroupDescription:
        """Return what the group measures, marked with `labels`."""
        return GroupDescription(
            id=self.id,
            native=self.summary is None or self.summary.native,
            metric=self.metric,
            limits=self.limits,
            components=self.cluster_count,
            labels=[str(label.name) for label in labels],
            about=self.summary.about if self.summary else "",
            why_undefined=self.summary.why_undefined if self.summary else "",
        )

    def _compute_bounds(self) -> Interval | None:
        """Return the lowest and highest score that the missing games allow."""
        if self.limits is None or (self.aggregate and not self.is_estimate):
            return None
        scores = [game.primary for game in self.games if game.primary is not None]
        if not self.is_mean:
            return self.stored_bounds if scores or not self.summary else self.limits
        total, missing_count = fsum(scores), self.official_count - len(scores)
        low, high = ((total + missing_count * limit) / self.official_count for limit in self.limits)
        return low, high

    def _compute_interval(self) -> Interval | None:
        statistic = self.compute_statistic(is_finite_population=self.is_estimate)
        has_interval = self.is_mean or statistic.variance or self.is_estimate
        return statistic.compute_interval(self.limits) if has_interval else None

    def _compute_mean(self, games: Sequence[GameRecord]) -> float:
        weights = self.compute_weights([(game.panel, game.index) for game in games])
        return fsum(weight * (game.primary or 0) for weight, game in zip(weights, games, strict=True)) / fsum(weights)

    def _compute_repeat_scores(self) -> RepeatScores | None:
        games_by_repeat: defaultdict[int, list[GameRecord]] = defaultdict(list)
        for game in self.counted_games:
            games_by_repeat[game.repeat].append(game)
        if len(games_by_repeat) < 2 or self.score is None or self.has_cached_replies:
            return None
        if self.is_mean:
            values = [self._compute_mean(games_by_repeat[repeat]) for repeat in sorted(games_by_repeat)]
        else:
            values = [value for value in (self.aggregate.by_repeat if self.aggregate else ()) if value is not None]
        return RepeatScores(values, stdev(values)) if len(values) > 1 else None


def select_standalone_panels(panel_ids: Collection[str], summaries: Sequence[ScoreGroup]) -> list[str]:
    """Return the `panel_ids` that are in no fully selected mean or, if those are too many, in none of `summaries`."""

    def list_panels_outside(groups: Iterable[ScoreGroup]) -> list[str]:
        member_ids = {panel_id for group in groups if group.summary for panel_id in group.summary.panels}
        return [panel_id for panel_id in panel_ids if panel_id not in member_ids]

    standalone_ids = list_panels_outside(
        group for group in summaries if group.is_mean and group.selected_count == group.official_count
    )
    return standalone_ids if len(standalone_ids) <= MAX_HEADLINE_PANELS else list_panels_outside(summaries)
