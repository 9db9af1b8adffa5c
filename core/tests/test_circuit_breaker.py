"""The circuit breaker's decisions, for sequences of errors and replies at given times."""

from hypothesis import given, settings
from hypothesis import strategies as st

from panelbench_core.circuit_breaker import AttemptError, CallState, CircuitBreaker, Fail, Retry, Stop

SERVER_ERROR = AttemptError("transient", "HTTP 503: down", 503)


def send_call(breaker, now, game=None):
    call = CallState(game)
    breaker.record_send(call, now)
    return call


def test_one_failing_call_is_retried_eight_times_and_then_fails():
    breaker = CircuitBreaker()
    call = send_call(breaker, 0)
    *retries, last_action = [breaker.decide_action(call, SERVER_ERROR, now) for now in range(9)]
    assert ({type(retry) for retry in retries}, last_action) == ({Retry}, Fail(9))


def test_five_failing_calls_stop_the_run_unless_a_reply_intervenes():
    breaker = CircuitBreaker()
    calls = [send_call(breaker, 0) for _ in range(5)]
    for call in calls:
        breaker.decide_action(call, SERVER_ERROR, 1)
    assert breaker.decide_action(calls[0], SERVER_ERROR, 20) == Stop("outage")
    breaker.record_reply(send_call(breaker, 21), 22)
    assert isinstance(breaker.decide_action(calls[1], SERVER_ERROR, 40), Retry)


def test_other_prompts_are_tried_before_a_last_attempt_stops_the_run():
    breaker = CircuitBreaker()
    call = send_call(breaker, 0)
    for failing_call in [call] * 8 + [send_call(breaker, 0) for _ in range(4)]:
        breaker.decide_action(failing_call, SERVER_ERROR, 1)
    assert breaker.decide_action(call, SERVER_ERROR, 2).is_last_in_queue
    assert breaker.decide_action(call, SERVER_ERROR, 3) == Stop("outage")


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.booleans(), max_size=20))
def test_exactly_the_rejections_before_the_last_reply_are_confirmed(is_answered_by_game):
    breaker, confirmed_games = CircuitBreaker(), set()
    for game, is_answered in enumerate(is_answered_by_game):
        call = send_call(breaker, game, game)
        if is_answered:
            breaker.record_reply(call, game + 0.5)
        else:
            assert breaker.decide_action(call, AttemptError("rejected", "HTTP 400: no", 400), game + 0.5) == Fail(
                1, needs_health_check=True
            )
        breaker.end_game(game, is_rejected=not is_answered)
        confirmed_games |= breaker.take_confirmed().keys()
    assert confirmed_games == {
        game
        for game, is_answered in enumerate(is_answered_by_game)
        if not is_answered and any(is_answered_by_game[game:])
    }
