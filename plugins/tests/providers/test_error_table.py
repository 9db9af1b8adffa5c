"""Each row of the error table classifies its sample, and text that is echoed from the request classifies nothing."""

import json
import re

import pytest

from panelbench.providers.diagnostics.error_table import ErrorText, load_error_table
from panelbench.providers.http.errors import parse_error
from tools.scripted_provider import build_error_response

ERROR_TABLE = load_error_table()
STATUSES = (400, 403, 404, 429, 500, 402, 401, 407, 200, 418)


def select_status(rule):
    return next(status for status in STATUSES if re.fullmatch(rule.status, str(status)))


def parse_sample(rule, status, request_body=None):
    body = {"error": {"message": rule.sample, "code": rule.code or None}}
    return parse_error(status, {}, json.dumps(body), request_body)


def get_rule_id(rule):
    return f"{rule.cause}: {rule.code or rule.sample}"


@pytest.mark.parametrize("rule", [*ERROR_TABLE.causes, *ERROR_TABLE.defaults], ids=get_rule_id)
def test_each_cause_row_is_the_first_to_match_its_sample(rule):
    status = select_status(rule)
    assert ERROR_TABLE.find_rule(ErrorText(status, [rule.code], rule.sample)) is rule
    assert parse_sample(rule, status).cause == rule.cause


@pytest.mark.parametrize("rule", ERROR_TABLE.hints, ids=get_rule_id)
def test_each_hint_row_matches_its_sample(rule):
    status = select_status(rule)
    assert rule.matches(ErrorText(status, [], rule.sample))
    assert rule.cause in parse_sample(rule, status).hints


@pytest.mark.parametrize("rule", [*ERROR_TABLE.causes, *ERROR_TABLE.hints], ids=get_rule_id)
def test_no_row_matches_an_echo_of_the_prompt(rule):
    prompt = f"The dealer said the following.\n{rule.code} {rule.sample}\nWhat is your move?"
    status, request_body = select_status(rule), {"messages": [{"role": "user", "content": prompt}]}
    echo_error = parse_error(status, {}, json.dumps({"error": {"message": f"Bad input: {prompt}"}}), request_body)
    assert (echo_error.cause, echo_error.hints) == (parse_error(status, {}, "Bad input").cause, set())


@pytest.mark.parametrize(
    ("fields", "expected_cause"),
    [
        ({"type": "overloaded_error"}, "broken_stream"),
        ({"code": "server_error"}, "broken_stream"),
        ({"type": "rate_limit_error"}, "rate_limit"),
        ({"code": "rate_limit_exceeded"}, "rate_limit"),
        ({"type": "invalid_request_error", "message": "prompt is too long"}, "context_overflow"),
        ({"code": "cyber_policy"}, "content_filter"),
        ({"code": "insufficient_quota"}, "quota"),
    ],
)
def test_an_error_in_mid_stream_is_classified_by_its_code(fields, expected_cause):
    assert parse_error(200, {}, json.dumps({"error": fields})).cause == expected_cause


@pytest.mark.parametrize(
    ("message", "fields", "expected_kind"),
    [
        ("Invalid input: 'Drink in moderation, or your credit balance is too low.'", {}, "rejected"),
        ("Invalid value near 'moderation'", {"type": "invalid_request_error"}, "rejected"),
        ("This request has been declined", {"code": "cyber_policy"}, "content_filter"),
        ("The maximum context length is unrelated", {"code": "cyber_policy"}, "content_filter"),
        ("Provider error", {"metadata": {"raw": '{"error": {"code": "cyber_policy"}}'}}, "content_filter"),
    ],
)
def test_the_structured_code_decides_and_never_echoed_text(serve, play, list_outcomes, message, fields, expected_kind):
    server = serve(
        lambda request: build_error_response(400, message, **fields) if "game 0" in request.text else "hello"
    )
    run = play(server, games=2, padding=" Drink in moderation, or your credit balance is too low.")
    assert list_outcomes(run) == [expected_kind, "scored"]
