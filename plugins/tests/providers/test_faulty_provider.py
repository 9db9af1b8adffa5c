"""Complete benchmark runs against a provider that fails, throttles or queues."""

import pytest

import panelbench

pytestmark = pytest.mark.usefixtures("short_backoff")


def run_and_list_scores(selector, server, out, **options):
    seat_options = {"policy": "openai/learner", "partner": "openai/partner", "base_url": server.url}
    run = panelbench.run(selector, **seat_options, out=out, profile="native", **options)
    return [(game["status"], game["primary"], game["metrics"]) for game in run.games()]


@pytest.mark.parametrize(
    ("selector", "trace_names"),
    [
        ("dealnodeal/role0/00?", []),
        ("barterbench/spice-wars", ["barterbench-clean.jsonl.gz"]),
        ("clembench/*/*/*-1", ["clembench-clean.jsonl.gz"]),
    ],
)
def test_faults_change_no_score(provider, traces, selector, trace_names):
    trace_options = ("--traces", *(traces / name for name in trace_names))
    faulty_server = provider(*trace_options, "--fault-rate", 0.2)
    expected = run_and_list_scores(selector, provider(*trace_options), "clean")
    assert {status for status, _, _ in expected} == {"scored"}
    assert run_and_list_scores(selector, faulty_server, "faulty") == expected
    assert faulty_server.fetch_stats()["faults"] > 20


def test_concurrency_adapts_to_the_server_capacity_and_no_game_fails(provider):
    server = provider("--capacity", 16, "--latency-ms", 40)
    assert {
        status for status, _, _ in run_and_list_scores("practice/dealnodeal/role0", server, "run", concurrency=64)
    } == {"scored"}
    stats = server.fetch_stats()
    assert 0 < stats["throttled"] < 0.25 * stats["answered"]


def test_seats_on_one_endpoint_share_the_concurrency_limit(provider):
    server = provider("--latency-ms", 20)
    run_and_list_scores("practice/dealnodeal/role0/000", server, "run", concurrency=3)
    assert server.fetch_stats()["peak_in_flight"] == 3
