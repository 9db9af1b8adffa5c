"""A small real model behind llama.cpp plays each benchmark. This tests the integration, not the model."""

import json
import os
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from urllib.request import urlopen

import pytest
from attrs import evolve
from tenacity import retry, stop_after_delay, wait_fixed

import panelbench
import tools
from tools.sampling import build_sample_catalog

MODEL_PATH = os.environ.get("PANELBENCH_TEST_MODEL") and Path(os.environ["PANELBENCH_TEST_MODEL"]).resolve()
pytestmark = pytest.mark.skipif(not MODEL_PATH, reason="run `make test-model` to play a real model")

CLEMBENCH_ROLES = [
    "taboo/describer",
    "taboo/guesser",
    "referencegame/giver",
    "referencegame/follower",
    "privateshared/answerer",
    "textmapworld/guesser",
]
PANELS = {
    "clembench": [f"clembench/{role}" for role in CLEMBENCH_ROLES],
    "barterbench": ["barterbench/spice-wars", "barterbench/procedural-holdout"],
    "dealnodeal": ["dealnodeal/role0/000", "dealnodeal/role0/002", "dealnodeal/role1/001"],
}


@contextmanager
def start_llama_server(*options):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    template = Path(tools.__file__).with_name("small_model.jinja")
    command = ["llama-server", "-m", MODEL_PATH, "--host", "127.0.0.1", "--port", str(port), "-c", "8192", "-np", "1"]
    command += ["--jinja", "--offline", "--chat-template-file", template, *options]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            retry(stop=stop_after_delay(60), wait=wait_fixed(0.2))(urlopen)(f"http://127.0.0.1:{port}/health").close()
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


@pytest.fixture(scope="module")
def server_url():
    with start_llama_server() as url:
        yield url


def limit_to_two_rounds(case):
    """Return `case` with `max_rounds` set to 2. The default of 12 is too slow on a CPU."""
    return evolve(case, data={**case.data, "scenario": {**case.data["scenario"], "max_rounds": 2}})


@pytest.mark.parametrize("benchmark", PANELS)
def test_a_real_model_plays(server_url, mirror, benchmark):
    catalog = build_sample_catalog(
        *PANELS[benchmark], change=limit_to_two_rounds if benchmark == "barterbench" else evolve
    )
    # CPU inference is too slow for the frozen timeouts, and for 512 output tokens per turn.
    overrides = {"request_seconds": 600} | ({} if benchmark == "clembench" else {"max_tokens": 64})
    options = {
        "base_url": server_url,
        "overrides": overrides,
        "profile": "native",
        "concurrency": 1,
        "catalog": catalog,
    }
    # In self-play this model never ends a negotiation, whereas the reference partner does.
    partner = "reference" if benchmark == "dealnodeal" else "self"
    run = panelbench.run("sample", policy="openai/smollm2", partner=partner, out="run", **options)

    report, games = run.report(), run.games()
    print(json.dumps([report["usage"], [(game["panel"], game["primary"], game["failure"]) for game in games]]))
    # A tiny model may crash a benchmark's own rules, or overflow its context window.
    assert {game["failure"]["kind"] for game in games if game["failure"]} <= {"native_error", "context_overflow"}
    assert report["pending"] == 0
    assert report["scored"]
    assert report["usage"]["learner"]["output_tokens"] > 0
    replies = [call.reply for replay in run.replays() for call in replay.calls if call.role == "learner"]
    assert {reply.model for reply in replies if reply} == {MODEL_PATH.name}
    assert not [game for game in games if game["failure"] and "cut the prompt" in game["failure"]["message"]]


# llama.cpp's Responses endpoint rejects an assistant message without a `type`, and the tool call needs examples.
@pytest.mark.parametrize(
    ("prefix", "tool_choice"),
    [
        ("openai", None),
        ("openai", "required"),
        ("openai-responses", None),
        ("anthropic", None),
        ("anthropic", "required"),
    ],
)
def test_a_streamed_reply_equals_the_plain_one(server_url, monkeypatch, prefix, tool_choice):
    monkeypatch.setenv("OPENAI_BASE_URL", server_url)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server_url)
    parameters = {"type": "object", "properties": {"price": {"enum": [1, 2]}}, "required": ["price"]}
    tools = [{"type": "function", "function": {"name": "bid", "description": "Make a bid.", "parameters": parameters}}]
    # The model is too small to call a tool without examples.
    call_text = '<tool_call>\n{"name": "bid", "arguments": {"price": 2}}\n</tool_call>'
    prompt = {"role": "user", "content": "Bid." if tool_choice else "Say hello."}
    messages = [prompt, {"role": "assistant", "content": call_text}] * (2 if tool_choice else 0) + [prompt]

    async def play(table, case, seed):
        await table.ask("learner", messages, tools=tools if tool_choice else ())

    panel = panelbench.Panel(
        id="toy/call",
        game=panelbench.Game(name="call", play=play, prompt_version="1", parser_version="1"),
        size=1,
        load=lambda read: [panelbench.Case("0", "0", {})],
        roster=(panelbench.RosterSeat("learner", "learner"),),
        settings=panelbench.Settings(temperature=0, max_tokens=48, tool_choice=tool_choice, request_seconds=600),
    )
    metrics = {"calls": panelbench.Metric(0, 1)}
    scorer = panelbench.Scorer(
        game="call", version="1", primary="calls", metrics=metrics, score=lambda replay: {"calls": len(replay.calls)}
    )
    plugin = SimpleNamespace(
        panelbench_panels=panelbench.hookimpl(lambda: [panel]), panelbench_scorers=panelbench.hookimpl(lambda: [scorer])
    )
    options = {"policy": f"{prefix}/smollm2", "catalog": panelbench.Catalog().register(plugin, "toy")}
    results = []
    for stream in (False, True):
        run = panelbench.run("toy", params={"stream": stream, "cache_prompt": False}, out=str(stream), **options)
        assert not run.report()["retries"]
        reply = next(run.replays()).calls[0].reply
        calls = [(call.name, json.loads(call.arguments)) for call in reply.tool_calls]
        results.append((reply.content or None, calls, reply.finish_reason, reply.model, reply.usage))
    assert results[0] == results[1]
    assert reply.tool_calls if tool_choice else reply.content
    assert reply.usage.output_tokens


def test_llama_cpps_reasoning_parser_changes_no_move(mirror):
    """This model does not think, so a grammar makes it write a thinking block."""
    grammar = r'root ::= "<think>\n" [a-z ]{10,20} "\n</think>\n\nGUESS: " [a-z]{3,8}'
    options = {"params": {"grammar": grammar}, "catalog": build_sample_catalog("practice/clembench/taboo/guesser")}
    options |= {"policy": "openai/smollm2", "partner": "reference", "overrides": {"request_seconds": 600}}
    calls = {}
    for parser in ("deepseek", "none"):
        with start_llama_server("--reasoning-format", parser) as url:
            with pytest.raises(panelbench.SetupError, match="thinks before it answers"):
                panelbench.run("sample", base_url=url, out=parser, **options)
            run = panelbench.run("sample", base_url=url, out=parser, profile="native", **options)
        calls[parser] = [call for call in run.calls() if call["role"] == "learner"]
    with_parser, without_parser = (
        [(call["content"], call["reasoning"]) for call in parser_calls] for parser_calls in calls.values()
    )
    assert with_parser == without_parser
    assert with_parser[0][0].startswith("GUESS: ")
    assert ["<think>" in parser_calls[0]["raw"] for parser_calls in calls.values()] == [False, True]
