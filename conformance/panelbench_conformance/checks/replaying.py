"""Checks that an episode depends only on its seed and replies, however it is repeated, stored or interrupted."""

from attrs import evolve

from panelbench_conformance.checks.panel_under_test import PanelUnderTest, describe_game, require_same_result
from panelbench_conformance.differences import describe_outcome, get_outcome
from panelbench_conformance.report import ConformanceError
from panelbench_conformance.verify.games import replay_game
from panelbench_core.errors import Failure, GameFailed
from panelbench_core.game.codec import decode_calls, decode_replay, encode_call, encode_replay
from panelbench_core.game.play import GameResult, score_replay
from panelbench_core.spec.case import Case
from panelbench_core.spec.replay import Replay
from panelbench_core.spec.seat import Reply, Request
from panelbench_core.spec.table import Table


async def check_repeat(subject: PanelUnderTest) -> str:
    for result in subject.reference_results:
        require_same_result(
            await replay_game(subject.panel, subject.scorer, result.replay),
            result,
            "played again with the same replies",
        )
    return f"games played again: {len(subject.reference_results)}"


async def check_storage(subject: PanelUnderTest) -> str:
    for result in subject.reference_results:
        replay = decode_replay(encode_replay(result.replay).decode())
        # The journal matches calls by equality, and a JSON round trip turns a tuple into an unequal list.
        for call_index, (call, stored_call) in enumerate(zip(result.replay.calls, replay.calls, strict=True)):
            if call != stored_call:
                raise ConformanceError(
                    f"{describe_game(result)}: call {call_index} is not plain JSON, so it changes when it is stored"
                )
        if result.metrics is not None:
            require_same_result(score_replay(subject.scorer, replay), result, "scored from storage")
    return f"replays stored and scored again: {len(subject.reference_results)}"


async def check_resume(subject: PanelUnderTest) -> str:
    attempt_count = 0
    for result, call_index in subject.sample_calls():
        await _resume_at(subject, result, call_index)
        attempt_count += 1
    return f"calls resumed at: {attempt_count}"


async def check_failures(subject: PanelUnderTest) -> str:
    attempt_count = 0
    for result, call_index in subject.sample_calls():
        for failure in (Failure("transport", "injected"), Failure("timeout", "injected")):
            await _fail_at(subject, result.replay, call_index, failure)
            attempt_count += 1
    return f"failures injected: {attempt_count}"


async def _resume_at(subject: PanelUnderTest, result: GameResult, call_index: int) -> None:
    calls, new_requests = result.replay.calls, []

    def record_and_reply(request: Request) -> str | Reply:
        new_requests.append(request)
        return subject.reference(request)

    resumed_result = await subject.play(
        result.replay.case, record_and_reply, decode_calls(map(encode_call, calls[:call_index]))
    )
    require_same_result(resumed_result, result, f"resumed at call {call_index}")
    if len(new_requests) != len(calls) - call_index:
        raise ConformanceError(
            f"{describe_game(result)}, resumed at call {call_index}: "
            f"{len(new_requests)} of its {len(calls)} calls were made"
        )


async def _fail_at(subject: PanelUnderTest, replay: Replay, call_index: int, failure: Failure) -> None:
    propagated_failures = []

    async def play_and_record_failure(table: Table, case: Case, seed: int) -> None:
        try:
            await subject.panel.game.play(table, case, seed)
        except GameFailed as error:
            propagated_failures.append(error.failure)
            raise

    calls = list(replay.calls)
    calls[call_index] = evolve(calls[call_index], reply=None, failure=failure)
    panel = evolve(subject.panel, game=evolve(subject.panel.game, play=play_and_record_failure))
    result = await replay_game(panel, subject.scorer, evolve(replay, calls=tuple(calls)))
    location = f"{describe_game(result)}, with a {failure.kind} failure at call {call_index}"
    if get_outcome(result.replay) != failure.kind:
        raise ConformanceError(f"{location}: the outcome is {describe_outcome(result.replay)}")
    if propagated_failures != [failure]:
        raise ConformanceError(f"{location}: the driver caught the failure, but must let it propagate")
