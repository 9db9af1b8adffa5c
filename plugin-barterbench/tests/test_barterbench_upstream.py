"""The plugin's driver and upstream's engine give the same requests, histories and scores."""

import asyncio
import hashlib
import json
import os
from itertools import count

import pytest
from attrs import evolve
from hypothesis import event, given, settings
from hypothesis import strategies as st

import panelbench
from panelbench import Catalog, GameFailed
from panelbench.upstream.catalog import open_upstream_catalog
from panelbench.upstream.crosscheck import find_divergence, replay_game
from panelbench_barterbench.reference import trade
from panelbench_barterbench.sources import UPSTREAM, WORDING
from tools.both_drivers import open_both_drivers

GENERATED_GAMES = int(os.environ.get("PANELBENCH_GENERATED_GAMES", "100"))
PANEL = "barterbench/spice-wars"


@pytest.fixture(scope="module")
def drivers(upstream):
    with open_both_drivers("barterbench", upstream / "barterbench") as drivers:
        yield drivers


def test_drivers_agree_under_the_control(drivers):
    assert len(drivers.assert_same_under_controls()) == 20


@pytest.mark.parametrize(("name", "match_count"), [("clean", 40), ("rough", 60)])
def test_drivers_agree_on_the_traces(drivers, traces, name, match_count):
    assert len(drivers.assert_same_on_traces(traces / f"barterbench-{name}.jsonl.gz")) == match_count


@settings(max_examples=GENERATED_GAMES)
@given(data=st.data(), seed=st.integers(0, 999))
def test_drivers_agree_on_generated_replies(drivers, mirror, play, strategies, data, seed):
    script = data.draw(st.lists(strategies.well_typed | strategies.mistyped, min_size=2, max_size=8))
    script[1:1] = data.draw(st.lists(strategies.malformed, max_size=1))
    wording = json.loads((mirror / WORDING.path).read_bytes())
    actual = play(data.draw(strategies.scenarios), script, seed=seed, wording=wording)
    panel = drivers.upstream_catalog.panels[PANEL]
    expected = asyncio.run(replay_game(panel, drivers.upstream_catalog.scorer(panel), actual.replay))
    assert find_divergence(expected, actual) is None
    event(actual.replay.failure.message.partition(":")[0] if actual.replay.failure else "scored")
    if actual.metrics:
        assert json.dumps(actual.replay.logged("turn")) == json.dumps(expected.replay.logged("turn"))
    else:
        assert actual.replay.failure.kind == "native_error"


def test_concurrent_matches_have_independent_random_state(drivers):
    actual, expected = (
        panelbench.run("barterbench", policy="reference", catalog=catalog, out=out).games()
        for catalog, out in ((drivers.catalog, "actual"), (drivers.upstream_catalog, "expected"))
    )
    assert [game["metrics"] for game in actual] == [game["metrics"] for game in expected]
    assert {game["status"] for game in expected} == {"scored"}


def test_a_failed_call_is_neither_retried_nor_converted_to_a_pass(drivers):
    call_counter = count()

    async def fail_after_25_calls(request):
        if next(call_counter) >= 25:
            raise GameFailed("transport", "connection reset")
        return trade(request)

    games = panelbench.run(PANEL, policy=fail_after_25_calls, catalog=drivers.upstream_catalog).games()
    assert {(game["failure"]["kind"], game["primary"]) for game in games} == {("transport", None)}
    assert next(call_counter) == 25 + len(games)


FAKE_AGENT = """
try:
    from dotenv import load_dotenv
except ImportError:
    pass
else:
    raise RuntimeError("a credential file would be read")

class MarketAgent:
    def __init__(self, *arguments, **options):
        from openai import OpenAI
        assert OpenAI(base_url="unused") is None

RandomAgent = MarketAgent
"""
FAKE_ENGINE = """
class MarketEngine:
    def __init__(self, scenario, agents, live_updates=True):
        assert not live_updates
        self.history, self.client = [], next(agent.client for agent in agents if hasattr(agent, "client"))

    def _write_checkpoint(self):
        open(__file__ + ".checkpoint", "w")

    def run(self):
        self._write_checkpoint()
        try:
            self.client.chat.completions.create(model="", messages=[], temperature=1.0, max_tokens=512)
        except Exception:
            pass
"""


def test_the_adapter_blocks_credential_files_and_requests_without_tools(mirror, tmp_path):
    source_by_file = dict.fromkeys(UPSTREAM.files, "compute_max_welfare = compute_metrics = None")
    source_by_file |= {"agent.py": FAKE_AGENT, "engine.py": FAKE_ENGINE}
    checkout = tmp_path / "checkout"
    checkout.mkdir()
    for name, text in source_by_file.items():
        (checkout / name).write_text(text)
    file_hashes = {name: hashlib.sha256(text.encode()).hexdigest() for name, text in source_by_file.items()}
    catalog = Catalog.installed()
    panel = evolve(catalog.panels[PANEL], upstream=evolve(UPSTREAM, files=file_hashes, python=None))
    with open_upstream_catalog(catalog, [panel], checkout) as delegating_catalog:
        failure = panelbench.run(PANEL, policy="reference", catalog=delegating_catalog).games()[0]["failure"]
    assert failure["kind"] == "plugin_error"
    assert "it requested the settings {'temperature': 1.0, 'max_tokens': 512}" in failure["message"]
