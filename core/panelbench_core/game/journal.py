"""The journal of one episode's calls. Every reply passes through it before it reaches the driver."""

import asyncio
from collections.abc import Mapping
from typing import Protocol

from attrs import evolve

from panelbench_core.errors import RESAMPLING_CAUSES, Failure, GameFailed, PanelbenchError, ReplyDropped, to_failure
from panelbench_core.game.agent_turn import RecordedAgentCalls
from panelbench_core.game.codec import encode_call
from panelbench_core.limiter import Slot, current_slot
from panelbench_core.log import log
from panelbench_core.spec.policy import AgentTurn
from panelbench_core.spec.replay import Call
from panelbench_core.spec.seat import AgentRequest, Reply, Request, Seat, Usage, to_reply

_RUN_STOPPED_FAILURE = Failure("transport", "the run stopped while this call was being retried")
_REPLY_DROPPED_FAILURE = Failure("transport", "its reply stopped the run, and was dropped")


class CallSink(Protocol):
    """Persists a run's new calls. A request slot is held from before a request until its reply is committed."""

    async def acquire(self, job_number: int, seat: str, priority: float) -> Slot | None:
        """Wait for a request slot, or return None if the seat's policy has no limiter. Raise if the run has stopped."""

    def stop(self, reason: PanelbenchError) -> None:
        """Refuse new requests because of `reason`. Requests in flight still complete and are stored."""

    async def write(self, job_number: int, call: Call, line: bytes) -> None:
        """Store `call`, whose encoded form is `line`, and return once it is committed."""


class Journal:
    """Answers a request from the `recorded` calls if possible. Otherwise calls `seat` and writes the call to `sink`.

    Without `seat` it only replays recorded calls, including failed ones. A seat named in `agents` is played by that
    agent, whose model requests go to `seat`. With `in_order`, the branches of `Table.together` run sequentially.
    """

    def __init__(
        self,
        recorded: Mapping[str, Call] | None = None,
        seat: Seat | None = None,
        *,
        sink: CallSink | None = None,
        game: int = 0,
        agents: Mapping[str, AgentTurn] | None = None,
        in_order: bool = False,
    ) -> None:
        self._recorded = recorded or {}
        self._seat = seat
        self._sink = sink
        self._game = game
        self._agents = agents or {}
        # An agent's memory depends on the order of its turns, which must be the same when they are played back.
        self.in_order = in_order or bool(agents)
        self.agent_calls = {position: call for position, call in self._recorded.items() if call.agent_turn}
        self.mismatch: str | None = None
        """Describes the first request that differed from the recorded request, if any."""

    async def answer(self, pending_call: Call, request: Request, priority: float) -> Call:
        """Return a copy of `pending_call` with its reply or failure. Raise `PanelbenchError` if the run stops.

        `priority` orders the requests that wait for a request slot.
        """
        recorded_call = self._recorded.get(pending_call.position)
        if (
            recorded_call
            and _get_request_key(recorded_call) != _get_request_key(pending_call)
            and not self._should_retry(recorded_call)
        ):
            self.mismatch = (
                self.mismatch
                or f"call {pending_call.position} to {pending_call.seat} differs from the recorded request"
            )
            return evolve(pending_call, failure=Failure("plugin_error", self.mismatch))
        if pending_call.seat in self._agents:
            return await self._play_agent_turn(pending_call, request, priority, recorded_call)
        if recorded_call and not self._should_retry(recorded_call):
            return complete_call(
                pending_call,
                recorded_call.reply,
                recorded_call.failure,
                recorded_call.rejected,
                recorded_call.retries,
                recorded_call.by_agent,
                recorded_call.dropped,
            )
        if self._seat is None:
            return _fail_unrecorded_call(pending_call)
        return await self._ask(pending_call, request, priority, recorded_call)

    def close(self) -> None:
        """Release the agents' resources. Call it when the episode has ended or is abandoned."""
        for agent in self._agents.values():
            agent.close()

    def _should_retry(self, recorded_call: Call) -> bool:
        return self._seat is not None and recorded_call.failure is not None and recorded_call.failure.resumable

    async def _ask(self, pending_call: Call, request: Request, priority: float, failed_call: Call | None) -> Call:
        assert self._seat is not None
        slot = await self._sink.acquire(self._game, pending_call.seat, priority) if self._sink else None
        previous_retries, dropped = (_list_retry_causes(failed_call), failed_call.dropped) if failed_call else ((), ())
        outer_slot = current_slot.set(slot)
        try:
            try:
                reply = to_reply(await self._seat(request))
            except ReplyDropped:
                raise
            except PanelbenchError as stop_error:
                self._stop(stop_error)
                if request.retries:  # The call is stored as failed, so that the report counts its attempts too.
                    retries, failure = (*previous_retries, *request.retries[:-1]), _RUN_STOPPED_FAILURE
                    # A resume counts `failure.kind` as the cause of the last retry.
                    if request.retries[-1] in RESAMPLING_CAUSES:
                        failure = evolve(failure, kind="timeout")
                    await self._write(evolve(pending_call, failure=failure, retries=retries, dropped=dropped))
                raise
            except (Exception, SystemExit, asyncio.CancelledError) as error:
                rejected = error.rejected if isinstance(error, GameFailed) else None
                call = complete_call(
                    pending_call,
                    None,
                    _convert_to_failure(error, pending_call),
                    rejected,
                    (*previous_retries, *request.retries),
                    False,
                    dropped,
                )
            else:
                call = complete_call(
                    pending_call, reply, None, None, (*previous_retries, *request.retries), False, dropped
                )
            await self._write(call)
            return call
        except ReplyDropped as stop_error:  # Raised by the seat or by the sink.
            self._stop(stop_error)
            retries, dropped = (*previous_retries, *request.retries), (*dropped, stop_error.usage)
            await self._write(evolve(pending_call, failure=_REPLY_DROPPED_FAILURE, retries=retries, dropped=dropped))
            raise
        finally:
            current_slot.reset(outer_slot)
            if slot:
                slot.release()

    async def _play_agent_turn(
        self, pending_call: Call, request: Request, priority: float, recorded_call: Call | None
    ) -> Call:
        """Run the agent for one turn. A recorded turn is rerun on its recorded replies, to restore agent memory."""
        is_recorded = recorded_call is not None and recorded_call.reply is not None
        recorded_calls = RecordedAgentCalls(pending_call.position, self.agent_calls.values())
        errors, durations = list[BaseException](), list[float]()
        delivery_count, delivery_count_at_cancelled_call = 0, -1

        async def resolve_model_call(model_request: Request) -> Call:
            call = Call(
                recorded_calls.allocate_position(),
                pending_call.seat,
                pending_call.role,
                None,
                0,
                tuple(model_request.messages),
                model_request.tools,
                params=model_request.stored_params if isinstance(model_request, AgentRequest) else None,
            )
            matching_call = recorded_calls.take_same(call) or (recorded_calls.take_next() if is_recorded else None)
            if matching_call and (is_recorded or not self._should_retry(matching_call)):
                return matching_call
            if is_recorded:
                return _fail_unrecorded_call(call)
            position = call.position = (matching_call or call).position
            call = self.agent_calls[position] = await self._ask(call, model_request, priority, matching_call)
            return call

        async def get_model_reply(model_request: Request) -> Reply | None:
            try:
                if errors:
                    return None
                call = await resolve_model_call(model_request)
                if call.reply is None:
                    assert call.failure is not None
                    raise GameFailed(call.failure.kind, call.failure.message, status=call.failure.status)
            except Exception as error:
                errors.append(error)
                return None
            durations.append(call.reply.seconds)
            return call.reply

        async def ask_model(model_request: Request) -> Reply:
            nonlocal delivery_count, delivery_count_at_cancelled_call
            initial_delivery_count = delivery_count
            try:
                # A call that the agent cancels is still billed, so shield it and store its result.
                reply = await asyncio.shield(in_flight.create_task(get_model_reply(model_request)))
            except asyncio.CancelledError:
                delivery_count_at_cancelled_call = max(delivery_count_at_cancelled_call, initial_delivery_count)
                raise
            if reply is None:
                raise errors[0]
            delivery_count += 1
            return reply

        async with asyncio.TaskGroup() as in_flight:
            try:
                reply = to_reply(await self._agents[pending_call.seat](request, ask_model))
            except (Exception, SystemExit, asyncio.CancelledError) as error:
                _propagate_cancellation(error)
                errors.append(error)
        # Cancelling the slower of two calls is a strategy, but a fallback move would depend on the server's latency.
        if delivery_count_at_cancelled_call == delivery_count and not is_recorded:
            errors.append(GameFailed("timeout", "the agent cancelled a model call, and moved with no later reply"))
        if stop_error := next((error for error in errors if isinstance(error, PanelbenchError)), None):
            raise stop_error
        if errors:  # A failed model call fails the turn, even if the agent caught the exception.
            call = complete_call(
                pending_call, None, _convert_to_failure(errors[0], pending_call), None, (), by_agent=True
            )
        else:
            move = (
                recorded_call.reply
                if recorded_call and is_recorded
                else evolve(reply, usage=None, seconds=round(sum(durations), 3))
            )
            call = complete_call(pending_call, move, None, None, (), by_agent=True)
        if not is_recorded:
            await self._write(call)
        return call

    def _stop(self, stop_error: PanelbenchError) -> None:
        """Stop the run. Call this before releasing the request slot, which a waiting branch could otherwise take."""
        if self._sink:
            self._sink.stop(stop_error)

    async def _write(self, call: Call) -> None:
        if self._sink:
            await self._sink.write(self._game, call, _encode_journal_line(call))


def _list_retry_causes(failed_call: Call) -> tuple[str, ...]:
    """Return the retry causes of `failed_call`, followed by the cause of the upcoming retry."""
    assert failed_call.failure is not None
    return (
        *failed_call.retries,
        "dropped_reply" if failed_call.failure == _REPLY_DROPPED_FAILURE else failed_call.failure.kind,
    )


def _encode_journal_line(call: Call) -> bytes:
    """Encode `call`. A rejection is written as a transport failure, so it is retried until the run confirms it."""
    if call.failure and call.failure.kind == "rejected":
        call = evolve(call, failure=evolve(call.failure, kind="transport"))
    return encode_call(call)


def _propagate_cancellation(error: BaseException) -> None:
    """Re-raise `error` if it cancels the current task, as opposed to a task that the policy created."""
    if isinstance(error, asyncio.CancelledError) and ((task := asyncio.current_task()) is None or task.cancelling()):
        raise error


def _convert_to_failure(error: BaseException, pending_call: Call) -> Failure:
    _propagate_cancellation(error)
    if not isinstance(error, GameFailed):
        log.debug("policy raised", seat=pending_call.seat, exc_info=error)
    return to_failure(error)


def _get_request_key(call: Call) -> tuple[object, ...]:
    return call.seat, call.role, call.base and call.base.position, call.kept, call.added, call.tools


def complete_call(
    pending_call: Call,
    reply: Reply | None,
    failure: Failure | None,
    rejected: Reply | None,
    retries: tuple[str, ...],
    by_agent: bool = False,
    dropped: tuple[Usage, ...] = (),
) -> Call:
    # `evolve` is several times slower, and this runs for every call.
    request = (
        pending_call.position,
        pending_call.seat,
        pending_call.role,
        pending_call.base,
        pending_call.kept,
        pending_call.added,
        pending_call.tools,
    )
    return Call(*request, reply, failure, True, rejected, retries, by_agent, dropped, pending_call.params)


def _fail_unrecorded_call(pending_call: Call) -> Call:
    return evolve(
        pending_call,
        failure=Failure("plugin_error", f"call {pending_call.position} to {pending_call.seat} was not recorded"),
    )
