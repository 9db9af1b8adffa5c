"""The implementation of `Table`: assigns journal positions to calls, and collects calls and events."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from itertools import starmap
from random import Random
from types import NoneType
from typing import Any

from attrs import evolve

from panelbench_core.errors import GameFailed, PanelbenchError
from panelbench_core.game.history import copy_messages
from panelbench_core.game.journal import Journal
from panelbench_core.game.random_isolation import RandomIsolation
from panelbench_core.json_encoding import round_trip_json
from panelbench_core.spec.case import Case
from panelbench_core.spec.panel import Panel
from panelbench_core.spec.replay import Call, Event
from panelbench_core.spec.seat import Message, Reply, Request, Role, Tool
from panelbench_core.spec.table import Table

_NO_ISOLATION = nullcontext()


class _DriverAborted(BaseException):
    """Derives from BaseException, so that it escapes a driver that retries failed calls in `except Exception`."""


class GameTable:
    """The `Table` of one episode, or of the branch whose journal positions start with `prefix`."""

    def __init__(
        self, panel: Panel, case: Case, seed: int, journal: Journal, game_id: str, policy_seed: str, prefix: str = ""
    ) -> None:
        self._panel = panel
        self._case = case
        self._seed = seed
        self._journal = journal
        self._game_id = game_id
        self._policy_seed = policy_seed
        self._estimated_call_count = self._remaining_call_count = case.waits
        self._prefix = prefix
        self._step_count = 0
        self._provider_seconds = 0.0
        self._is_busy = False
        self._latest_by_seat: dict[str, tuple[Call, list[Message], Sequence[Message]]] = {}
        self._calls: list[Call] = []
        self._events: list[tuple[str, dict[str, Any], int]] = []
        self._error: BaseException | None = None
        self._random_isolation: RandomIsolation | None = None

    @cached_property
    def random(self) -> Random:
        return Random(self._random_seed)

    def isolated_random(self, *, numpy: bool = False) -> AbstractContextManager[None]:
        if self._random_isolation is None:
            self._random_isolation = RandomIsolation(f"{self._random_seed}:isolated")
        return self._random_isolation.activate(numpy=numpy)

    async def ask(self, seat: str, messages: Sequence[Message], *, tools: Sequence[Tool] = ()) -> Reply:
        role = self._get_role(seat)
        base, previous_copies, previous_messages = self._latest_by_seat.get(seat, (None, [], None))
        prefix_length, history = copy_messages(messages, previous_copies, previous_messages)
        added_messages = tuple(history[prefix_length:])
        offered_tools = tuple(tools)
        if offered_tools:
            offered_tools = (
                base.tools if base and base.tools == offered_tools else tuple(round_trip_json(offered_tools))
            )
        pending_call = Call(self._begin_step(), seat, role, base, prefix_length, added_messages, offered_tools)
        request = Request(seat, history, offered_tools, self._panel.settings, self._game_id, [], self._policy_seed)
        try:
            with self._suspend_random_isolation():
                call = await self._journal.answer(pending_call, request, self._priority)
        except Exception as error:
            raise self._record_error(error) from None
        finally:
            self._is_busy = False
        self._calls.append(call)
        if call.reply is None:
            assert call.failure is not None
            raise self._record_error(GameFailed(call.failure.kind, call.failure.message, status=call.failure.status))
        self._latest_by_seat[seat] = call, history, messages
        self._remaining_call_count -= 1
        self._set_provider_seconds(self._provider_seconds + call.reply.seconds)
        return call.reply

    async def together[T](
        self,
        branches: Iterable[Callable[[Table], Awaitable[T]]],
        *,
        until: Callable[[T], bool] | None = None,
    ) -> list[T]:
        position = self._begin_step()
        branch_drivers = [(self._create_branch(f"{position}.{index}."), play) for index, play in enumerate(branches)]
        try:
            with self._suspend_random_isolation():
                if self._journal.in_order:
                    outcomes = [await _capture_outcome(table.play(play)) for table, play in branch_drivers]
                else:
                    outcomes = await asyncio.gather(
                        *[table.play(play) for table, play in branch_drivers], return_exceptions=True
                    )
        finally:
            self._is_busy = False

        results: list[T] = []
        is_collecting, seconds = True, self._provider_seconds
        for (table, _), outcome in zip(branch_drivers, outcomes, strict=True):
            if isinstance(outcome, PanelbenchError):
                self._error = outcome
            if not is_collecting:
                self._calls += [evolve(call, used=False) for call in table._calls]
                continue
            self._merge_branch(table)
            seconds = max(seconds, table._provider_seconds)
            if isinstance(outcome, BaseException):
                self._record_error(outcome)
                is_collecting = False
            else:
                results.append(outcome)
                is_collecting = until is None or not until(outcome)
        if self._error:
            raise self._error
        self._set_provider_seconds(seconds)
        return results

    def log(self, kind: str, /, **data: object) -> None:
        if values_to_copy := {name: value for name, value in data.items() if not _is_json_scalar(value)}:
            data |= round_trip_json(values_to_copy)
        self._events.append((kind, data, len(self._calls)))

    async def play[T](self, play: Callable[[Table], Awaitable[T]]) -> T:
        """Return `await play(self)`. Raise the first error at this table, even if the driver caught it."""
        try:
            result = await play(self)
        except _DriverAborted:
            assert self._error is not None
        except SystemExit as error:
            raise self._record_error(RuntimeError(f"the driver called exit({error.code!r})")) from error
        except Exception as error:
            raise self._record_error(error) from error.__cause__
        if self._error:
            raise self._error
        return result

    def get_calls_and_events(self) -> tuple[tuple[Call, ...], tuple[Event, ...]]:
        return tuple(self._calls), tuple(starmap(Event, self._events))

    @property
    def _random_seed(self) -> str:
        return f"{self._seed}:{self._panel.id}:{self._case.id}:{self._prefix}"

    @property
    def _priority(self) -> float:
        """The scheduling priority, which grows with the estimated number of remaining calls.

        Long episodes are served first. Once an episode exceeds its estimate, its priority grows with the excess.
        """
        estimated, remaining = self._estimated_call_count, self._remaining_call_count
        return estimated + (remaining if remaining > 0 else estimated - remaining)

    def _get_role(self, name: str) -> Role:
        for seat in self._panel.roster:
            if seat.name == name and seat.role != "program":
                return "partner" if seat.role == "partner" else "learner"
        raise LookupError(f"the roster of {self._panel.id} has no seat {name!r} to ask")

    def _suspend_random_isolation(self) -> AbstractContextManager[None]:
        return self._random_isolation.suspend() if self._random_isolation else _NO_ISOLATION

    def _begin_step(self) -> str:
        if self._error:
            raise _DriverAborted
        if self._is_busy:
            raise self._record_error(RuntimeError("a table takes one call at a time: use table.together"))
        self._is_busy = True
        self._step_count += 1
        return f"{self._prefix}{self._step_count - 1}"

    def _create_branch(self, prefix: str) -> GameTable:
        branch = GameTable(self._panel, self._case, self._seed, self._journal, self._game_id, self._policy_seed, prefix)
        branch._remaining_call_count = self._remaining_call_count
        branch._latest_by_seat = self._latest_by_seat.copy()
        branch._provider_seconds = self._provider_seconds
        return branch

    def _merge_branch(self, branch: GameTable) -> None:
        self._events += [(kind, data, len(self._calls) + calls) for kind, data, calls in branch._events]
        self._calls += branch._calls
        self._latest_by_seat |= {
            call.seat: branch._latest_by_seat[call.seat] for call in branch._calls if call.used and call.reply
        }
        self._remaining_call_count = min(self._remaining_call_count, branch._remaining_call_count)

    def _set_provider_seconds(self, seconds: float) -> None:
        self._provider_seconds = seconds
        limit = self._panel.settings.episode_seconds
        if limit is not None and seconds > limit:
            message = f"the game took {seconds:g} s of provider time, over its limit of {limit:g} s"
            raise self._record_error(GameFailed("episode_cap", message))

    def _record_error(self, error: BaseException) -> BaseException:
        """Store `error` unless an error is already stored, and return the stored one."""
        self._error = self._error or error
        return self._error


def _is_json_scalar(value: object) -> bool:
    """Return whether `value` is immutable and unchanged by a JSON round trip, so that it needs no copy."""
    if type(value) is str:
        return value.isascii()
    return value.bit_length() < 64 if type(value) is int else type(value) in (float, bool, NoneType)


async def _capture_outcome[T](branch: Awaitable[T]) -> T | BaseException:
    """Return the result or exception of `branch`. Unlike `gather`, this needs no event loop, as in `env.step`."""
    try:
        return await branch
    except Exception as error:
        return error
