"""Builds replay views and reasons that work for episodes recorded by either this plugin's driver or upstream's."""

import json
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any, cast

from attrs import evolve

from panelbench import Event, Failure, Message, Reasons, Replay, ReplayView, Reply, Table
from panelbench_clembench.dialogue import PLAYED_BY_CLEMCORE
from panelbench_clembench.game import ClemGame
from panelbench_clembench.lazy import LazyMapping


def build_replay_view(suite: str, game: ClemGame) -> ReplayView:
    return ReplayView(
        f"{suite}-{game.name}",
        lambda replay: game.implementation.draw(_ensure_driver_events(game, replay)),
        lambda replay, seat: game.implementation.draw_for(_ensure_driver_events(game, replay), seat),
    )


def build_lazy_reasons(game: ClemGame) -> Reasons:
    return Reasons(
        endings=LazyMapping(lambda: game.implementation.reasons.endings),
        faults=LazyMapping(lambda: game.implementation.reasons.faults),
        outcome=lambda replay: game.implementation.reasons.outcome(_ensure_driver_events(game, replay)),
        invalid_moves=lambda replay: game.implementation.reasons.invalid_moves(_ensure_driver_events(game, replay)),
    )


def _ensure_driver_events(game: ClemGame, replay: Replay) -> Replay:
    """Return `replay` with the events that drawings and reasons read, regenerating them for an upstream replay."""
    return replay_with_driver(game, replay) if replay.logged(PLAYED_BY_CLEMCORE) else replay


def replay_with_driver(game: ClemGame, replay: Replay) -> Replay:
    """Run this plugin's driver on the replies of `replay`, and return a replay with the events that it logs.

    The result has a `native_error` failure if the driver requests more replies than `replay` holds.
    """
    table, failure = _PlaybackTable(replay), replay.failure
    try:
        next(game.implementation.play(cast(Table, table), replay.case, replay.seed).__await__(), None)
    except _RepliesExhausted:
        failure = failure or Failure("native_error", "upstream's game ended before ours")
    return evolve(replay, events=tuple(table.events), failure=failure)


class _RepliesExhausted(Exception):
    pass


class _PlaybackTable:
    """A `Table` that returns a replay's stored replies in order, without suspending."""

    def __init__(self, replay: Replay) -> None:
        self.events: list[Event] = []
        self._replies = [call.reply for call in replay.calls if call.reply]
        self._call_count = 0

    async def ask(self, seat: str, messages: Sequence[Message]) -> Reply:
        if self._call_count == len(self._replies):
            raise _RepliesExhausted
        self._call_count += 1
        return self._replies[self._call_count - 1]

    async def together[T](
        self, branches: Iterable[Callable[[Any], Awaitable[T]]], *, until: Callable[[T], bool] | None = None
    ) -> list[T]:
        results = []
        for branch in branches:
            results.append(await branch(self))
            if until and until(results[-1]):
                break
        return results

    def log(self, kind: str, /, **data: object) -> None:
        self.events.append(Event(kind, json.loads(json.dumps(data)), self._call_count))
