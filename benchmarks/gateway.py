"""The CPU time that the gateway adds to an agent's call, relative to the same call through `Agent.ask`."""

import shlex
import sys
from collections.abc import Iterator
from statistics import median
from time import process_time
from typing import Any

import panelbench
from benchmarks.context import BenchmarkContext, ResultRow
from tools.serving import start_fake_provider

PANEL = "practice/dealnodeal/role0/000"
CALLS_PER_MOVE = 100
PROMPT = "word " * 400
MAX_SECONDS_PER_CALL = 0.001

# A separate process, so that the client's CPU time is not counted.
_PROGRAM = f"""
import http.client, json, os, sys
connection = http.client.HTTPConnection(os.environ["OPENAI_BASE_URL"].split("/")[2])
headers = {{"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}}
for line in sys.stdin:
    for index in range({CALLS_PER_MOVE}):
        messages = [{{"role": "user", "content": str(index) + {PROMPT!r}}}]
        body = {{"messages": messages, "max_tokens": 512, "stream": sys.argv[1] == "streamed"}}
        connection.request("POST", "/v1/chat/completions", json.dumps(body).encode(), headers)
        connection.getresponse().read()
    print('{{"content": "<selection>"}}', flush=True)
"""


class AskingAgent(panelbench.Agent):
    async def act(self, request: panelbench.Request) -> str:
        for index in range(CALLS_PER_MOVE):
            await self.ask([{"role": "user", "content": f"{index}{PROMPT}"}])
        return "<selection>"


def run_benchmark(context: BenchmarkContext) -> Iterator[ResultRow]:
    program_path = context.make_directory() / "program.py"
    program_path.write_text(_PROGRAM)
    modes = ("unstreamed", "streamed")
    policies = [AskingAgent, *(f"cmd:{shlex.join([sys.executable, str(program_path), mode])}" for mode in modes)]
    with start_fake_provider("--reply-bytes", 500) as server:

        def measure_seconds_per_call(policy: object) -> float:
            options: dict[str, Any] = {
                "agent_model": "openai/model",
                "base_url": server.url,
                "out": context.make_directory(),
            }
            start_time = process_time()
            run = panelbench.run(PANEL, policy=policy, partner="reference", concurrency=10, **options)
            seconds = process_time() - start_time
            assert {game["status"] for game in run.games()} == {"scored"}
            return seconds / int(run.report()["usage"]["learner"]["calls"])

        # The first round pays for the imports, and is discarded.
        rounds = [list(map(measure_seconds_per_call, policies)) for _ in range(context.repeats + 1)][1:]
    ask_seconds, *gateway_seconds = map(median, zip(*rounds, strict=True))
    for mode, seconds in zip(modes, gateway_seconds, strict=True):
        added_seconds = seconds - ask_seconds
        value = f"{1000 * added_seconds:.2f} ms: {1000 * seconds:.2f} ms against {1000 * ask_seconds:.2f} ms"
        label = f"CPU that the gateway adds to a call, {mode}"
        yield ResultRow(label, value, "1 ms or less", added_seconds <= MAX_SECONDS_PER_CALL)
