"""The state that the checks of one batch share, with methods that play its cases."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import count
from random import Random
from typing import Any, NamedTuple, Self

from attrs import define, evolve, field

from panelbench_conformance.differences import describe_outcome, find_divergence, get_request_delta
from panelbench_conformance.recorded_replies import create_replay_journal
from panelbench_conformance.report import ConformanceError
from panelbench_core.errors import GameFailed, to_failure
from panelbench_core.game.journal import Journal
from panelbench_core.game.play import GameResult, create_case_factory, run_driver, score_replay
from panelbench_core.spec.case import Case
from panelbench_core.spec.panel import Panel
from panelbench_core.spec.replay import Call, Replay
from panelbench_core.spec.scorer import Metrics, Scorer
from panelbench_core.spec.seat import Reply, Request, create_scripted_seat
from panelbench_core.store.explanation import Explanation

Script = Callable[[Request], str | Reply]
MAX_CALLS = 10_000


def limit_calls(script: Script) -> Script:
    """Return a copy of `script` for one episode, which fails the episode after `MAX_CALLS` calls."""
    call_counter = count(1)

    def limited_script(request: Request) -> str | Reply:
        if next(call_counter) > MAX_CALLS:
            raise GameFailed("plugin_error", f"the game did not end within {MAX_CALLS:,} calls")
        return script(request)

    return limited_script


class PlayedEpisode(NamedTuple):
    """An episode and its player. `fallback` answers when a replay needs more replies than `result` has."""

    player_name: str
    result: GameResult
    fallback: Callable[[Case, Request], str | Reply]


@define
class PanelUnderTest:
    """A batch of a panel's `cases`, and the episodes played on them so far.

    `reference_results` has the reference player's episode of each case, played in isolation. `control_results` is keyed
    by control name, and `fuzzed_results` by case index.
    """

    panel: Panel
    scorer: Scorer
    cases: Sequence[Case]
    reference: Script
    seed: int
    thorough: bool
    reference_results: list[GameResult] = field(factory=list)
    control_results: dict[str, list[GameResult]] = field(factory=dict)
    fuzzed_results: dict[int, list[GameResult]] = field(factory=dict)
    collected_metrics: list[tuple[str, Metrics]] = field(factory=list)
    """The case id and the unvalidated declared metrics of every episode scored so far."""
    first_reason_error: str | None = None
    """The first error in the scorer's reasons for those episodes."""
    _case_factories: dict[int, Callable[[], Case]] = field(factory=dict)

    @classmethod
    async def create(cls, panel: Panel, scorer: Scorer, cases: Sequence[Case], seed: int, thorough: bool) -> Self:
        """Return an instance whose reference episodes have been played."""
        assert panel.game.reference is not None
        subject = cls(panel, scorer, cases, panel.game.reference, seed, thorough)
        subject.reference_results = [await subject.play(case, subject.reference) for case in cases]
        return subject

    async def play_controls(self) -> None:
        for name, control in self.panel.game.controls.items():
            self.control_results[name] = [await self.play(case, partial(control.reply, case)) for case in self.cases]

    async def play(self, case: Case, script: Script, recorded: Mapping[str, Call] | None = None) -> GameResult:
        """Play and score `case` with `script` in every seat, resuming after the `recorded` calls."""
        return score_replay(self._recording_scorer, await self.drive(case, script, recorded))

    async def drive(self, case: Case, script: Script, recorded: Mapping[str, Call] | None = None) -> Replay:
        """Like `play`, but return the unscored replay."""
        journal = Journal(recorded, create_scripted_seat(limit_calls(script)), in_order=True)
        if id(case) not in self._case_factories:
            self._case_factories[id(case)] = create_case_factory(case)
        return await run_driver(self.panel, self._case_factories[id(case)], self.seed, journal)

    def list_episodes(self, case_index: int) -> list[PlayedEpisode]:
        """Return the reference, control and fuzzed episodes of one case.

        Unless `thorough`, omit a fuzzed episode whose requests all occur at the start of an earlier episode.
        """

        def reply_as_reference(case: Case, request: Request) -> str | Reply:
            return self.reference(request)

        episodes = [PlayedEpisode("reference", self.reference_results[case_index], reply_as_reference)]
        for name, results in self.control_results.items():
            episodes.append(PlayedEpisode(f"control/{name}", results[case_index], self.panel.game.controls[name].reply))
        for result in self.fuzzed_results.get(case_index, ()):
            if self.thorough or not any(
                _is_request_prefix(result.replay, episode.result.replay) for episode in episodes
            ):
                episodes.append(PlayedEpisode("the fuzzer", result, reply_as_reference))
        return episodes

    async def replay_on_variant(self, episode: PlayedEpisode, variant_factory: Callable[[], Case]) -> Replay:
        """Play a case from the factory `variant_factory`, with each seat repeating its replies in `episode`."""
        replies = [(call.seat, None, call.reply) for call in episode.result.replay.calls if call.reply]
        fallback = limit_calls(lambda request: episode.fallback(variant_factory(), request))
        return await run_driver(self.panel, variant_factory, self.seed, create_replay_journal(replies, fallback))

    @cached_property
    def seat_names(self) -> list[str]:
        return [seat.name for seat in self.panel.roster]

    def clear(self) -> None:
        """Release the episodes now. Reference cycles through exceptions would keep them until a full collection."""
        for container in (
            self.reference_results,
            self.control_results,
            self.fuzzed_results,
            self.collected_metrics,
            self._case_factories,
        ):
            container.clear()

    def create_random(self, purpose: str) -> Random:
        return Random(f"{purpose}:{self.panel.id}:{self.seed}")

    def sample_calls(self) -> Iterator[tuple[GameResult, int]]:
        """Yield (reference result, call index) for the first, last and one random call; if `thorough`, for all."""
        calls = [
            (result, call_index)
            for result in self.reference_results
            for call_index, call in enumerate(result.replay.calls)
            if call.used
        ]
        if not calls:
            raise ConformanceError("no call was made, so none could be tried")
        last_index = len(calls) - 1
        random_index = self.create_random("call").randrange(1, last_index) if last_index > 1 else 0
        return iter(calls) if self.thorough else (calls[index] for index in sorted({0, random_index, last_index}))

    @cached_property
    def _recording_scorer(self) -> Scorer:
        return evolve(self.scorer, score=self._score_and_record)

    def _score_and_record(self, replay: Replay) -> Metrics:
        metrics = self.scorer.score(replay)
        declared_metrics: dict[str, Any] = {name: metrics[name] for name in self.scorer.metrics if name in metrics}
        self.collected_metrics.append((replay.case.id, declared_metrics))
        if (
            self.scorer.reasons
            and not self.first_reason_error
            and (reason_error := self._find_reason_error(replay, metrics))
        ):
            self.first_reason_error = f"game {replay.case.id}: {reason_error}"
        return metrics

    def _find_reason_error(self, replay: Replay, metrics: Metrics) -> str | None:
        assert self.scorer.reasons is not None
        try:
            outcome = Explanation.from_replay(self.scorer.reasons, replay).outcome
        except Exception as error:
            return to_failure(error).message
        verdict = self.scorer.reasons.endings[outcome.reason].verdict
        score, primary_metric = metrics.get(self.scorer.primary), self.scorer.metrics[self.scorer.primary]
        if (verdict == "won" and score == primary_metric.low) or (
            verdict in ("lost", "aborted") and score == primary_metric.high
        ):
            return f"the reason {outcome.reason} says {verdict}, but the score is {score}"
        if outcome.seat not in (None, *self.seat_names):
            return f"the outcome blames {outcome.seat}, which is not in the roster"
        return None


def _is_request_prefix(replay: Replay, other_replay: Replay) -> bool:
    return len(replay.calls) <= len(other_replay.calls) and all(
        get_request_delta(call) == get_request_delta(other_call)
        for call, other_call in zip(replay.calls, other_replay.calls, strict=False)
    )


def describe_game(result: GameResult) -> str:
    return f"game {result.replay.case.id}"


def require_scored(result: GameResult, player_name: str) -> Metrics:
    """Return the metrics of `result`. Raise `ConformanceError` if it has no score."""
    if result.metrics is None:
        raise ConformanceError(
            f"{describe_game(result)}, played by {player_name}, ended in {describe_outcome(result.replay)}"
        )
    return result.metrics


def require_same_result(actual: GameResult, expected: GameResult, condition: str) -> None:
    """Raise `ConformanceError` if `actual`, which was played under `condition`, differs from `expected`."""
    if divergence := find_divergence(actual, expected, "in the first play"):
        raise ConformanceError(f"{describe_game(expected)}, {condition}: {divergence}")
