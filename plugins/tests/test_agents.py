"""Agents keep memory for one seat of one game, and their own calls go through the run."""

import asyncio
import os
import signal
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path
from uuid import uuid4

import pytest

import panelbench
from panelbench import Agent, GameFailed, Reply, RunStopped, SetupError, Usage
from tools.scripted_provider import build_completion, build_error_response, start_scripted_provider

PANEL = "practice/dealnodeal/role0/000"
NOTETAKER_SOURCE = """
import panelbench


class Notetaker(panelbench.Agent):
    model = "openai/model"

    def __init__(self):
        self.notes = []

    async def act(self, request):
        note = await self.ask([{"role": "user", "content": f"note {request.game} {self.notes}"}])
        self.notes.append(note.content)
        await self.ask([{"role": "user", "content": f"move {request.game} {self.notes}"}])
        if len(self.notes) < 3:
            return f"i have {len(self.notes)} notes"
        return "<selection>" if len(self.notes) == 3 else "item0=1 item1=0 item2=0"
"""


def reverse_prompt(request):
    return Reply(request.messages[-1]["content"][::-1], usage=Usage(input_tokens=10, cost=0))


class TwoCallAgent(Agent):
    model = reverse_prompt

    def __init__(self, move="<selection>"):
        self.move, self.turns = move, []

    async def act(self, request):
        self.turns.append((request.game, request.seat))
        assert len(set(self.turns)) == 1
        for step in "ab":
            await self.ask([{"role": "user", "content": f"{step}{len(self.turns)}"}])
        return self.move


def test_a_killed_agent_resumes_to_the_same_games_and_repeats_no_call(cli):
    Path("player.py").write_text(NOTETAKER_SOURCE)
    processes_to_kill = []

    def script(request):
        if processes_to_kill and request.index == 21:
            os.kill(processes_to_kill.pop().pid, signal.SIGKILL)
        return f"seen {len(request.text)}"

    with start_scripted_provider(script) as server:
        command = ["run", PANEL, "--policy", "python:player:Notetaker", "--partner", "reference", "--concurrency", "1"]
        command += ["--base-url", server.url, "--out"]
        with subprocess.Popen([sys.executable, "-m", "panelbench", *command, "killed"]) as process:
            processes_to_kill.append(process)
        assert process.returncode == -signal.SIGKILL
        cli(*command, "killed")
        resumed_requests = Counter(request.text for request in server.requests)
        server.requests.clear()
        cli(*command, "uninterrupted")
        uninterrupted_requests = Counter(request.text for request in server.requests)
    assert resumed_requests.keys() == uninterrupted_requests.keys()
    assert (resumed_requests - uninterrupted_requests).total() == 1  # The call that was in flight.
    killed_run, uninterrupted_run = map(panelbench.load, ("killed", "uninterrupted"))
    assert killed_run.games() == uninterrupted_run.games()
    assert killed_run.report()["usage"]["learner"]["calls"] == uninterrupted_requests.total()
    assert panelbench.verify("killed").passed


@pytest.mark.parametrize("agent", [TwoCallAgent, TwoCallAgent("<selection>")])
def test_each_seat_of_each_game_has_its_own_instance(agent):
    run = panelbench.run(PANEL, "practice/clembench/privateshared", policy=agent, partner="self", repeats=2)
    assert run.report()["complete"]
    replays = list(run.replays())
    assert len(replays) == len(run.games()) > 20
    for replay in replays:
        assert [call.agent_turn for call in replay.agent_calls] == [
            call.position for call in replay.calls for _ in "ab"
        ]
    assert panelbench.verify(run.folder).passed


def test_the_budget_covers_an_agents_own_calls():
    with pytest.raises(RunStopped, match="budget"):
        panelbench.run(PANEL, policy=TwoCallAgent, partner="reference", token_budget=50, out="run")
    assert panelbench.load("run").report()["usage"]["learner"]["input_tokens"] == 50
    assert panelbench.run(PANEL, policy=TwoCallAgent, partner="reference", out="run").report()["complete"]


def test_agent_cannot_suppress_a_failed_call():
    class SuppressingAgent(Agent):
        model = "openai/model"

        async def act(self, request):
            with suppress(GameFailed):
                await self.ask(request.messages)
            return "<selection>"

    overflow_response = build_error_response(400, "too long", code="context_length_exceeded")
    with start_scripted_provider(lambda request: overflow_response if request.index == 3 else "fine") as server:
        run = panelbench.run(PANEL, policy=SuppressingAgent, partner="reference", base_url=server.url)
    assert [game["failure"]["kind"] for game in run.games() if game["failure"]] == ["context_overflow"]


def test_an_agents_bug_fails_its_game_and_a_missing_model_is_reported():
    class FailingAgent(Agent):
        async def act(self, request):
            return 1 / 0

    class AgentWithoutModel(Agent):
        async def act(self, request):
            return await self.ask(request.messages)

    assert {game["failure"]["kind"] for game in panelbench.run(PANEL, policy=FailingAgent, partner="self").games()} == {
        "plugin_error"
    }
    with pytest.raises(SetupError, match="needs a `model`"):
        panelbench.run(PANEL, policy=AgentWithoutModel, partner="self")


def test_request_game_is_unique_for_each_episode():
    games = set()

    def policy(request):
        games.add(request.game)
        return "<selection>"

    panelbench.run(PANEL, policy=policy, partner="self", repeats=2)
    assert len(games) == 20


class ConstantAgent(Agent):
    def __init__(self, move):
        self.move = self.version = move

    async def act(self, request):
        return self.move


@pytest.mark.parametrize("partner", ["reference", lambda request: 1 / 0])
def test_an_agent_that_asks_no_model_is_not_replaced_by_another_version(partner):
    run = partial(panelbench.run, PANEL, "practice/dealnodeal/role0/001", partner=partner, out="run")
    run(policy=ConstantAgent("<selection>"), limit=1)
    with pytest.raises(SetupError, match="has changed from <selection> to no deal"):
        run(policy=ConstantAgent("no deal"))


def test_an_edit_of_an_agents_python_model_is_refused(cli):
    Path("player.py").write_text(NOTETAKER_SOURCE.replace("openai/model", "python:other:answer"))
    command = "run", PANEL, "--policy", "python:player:Notetaker", "--partner", "reference", "--out", "run"
    Path("other.py").write_text("def answer(request): return 'one'")
    cli(*command)
    Path("other.py").write_text("def answer(request): return 'another'")
    assert "has changed" in cli(*command, status=2).stderr


class ForwardingAgent(Agent):
    model = "openai/model"

    async def act(self, request):
        return await self.ask(request.messages)


def test_an_agent_may_play_against_its_own_model_but_not_against_it_under_another_name():
    with start_scripted_provider(lambda request: build_completion("<selection>") | {"model": "served"}) as server:
        run = partial(panelbench.run, PANEL, policy=ForwardingAgent, base_url=server.url)
        assert run(partner="openai/model").report()["complete"]
        with pytest.raises(SetupError, match="are both answered by"):
            run(partner="openai/other")


def test_base_url_that_an_agents_model_would_ignore_is_refused():
    class AnthropicAgent(ForwardingAgent):
        model = "anthropic/claude"

    with pytest.raises(SetupError, match="set ANTHROPIC_BASE_URL"):
        panelbench.estimate(PANEL, policy=AnthropicAgent, partner="reference", base_url="http://127.0.0.1:9/v1")


def test_agent_with_concurrent_calls_gets_the_same_replies_after_a_resume():
    requests = []

    async def echo(request):
        requests.append(text := request.messages[0]["content"])
        await asyncio.sleep(0)
        return Reply(text, usage=Usage(input_tokens=1))

    class BranchingAgent(Agent):
        model = staticmethod(echo)
        turns = 0

        async def ask_in_sequence(self, topic):
            for step in range(2):
                assert (await self.ask([{"role": "user", "content": f"{topic} {step}"}])).content == f"{topic} {step}"

        async def act(self, request):
            self.turns += 1
            await asyncio.gather(*(self.ask_in_sequence(f"{request.game} {self.turns} {name}") for name in "ab"))
            return "hello" if self.turns == 1 else "<selection>"

    run = partial(panelbench.run, PANEL, policy=BranchingAgent, partner="reference", out="run", concurrency=2)
    for budget in (11, 22, 33):
        with pytest.raises(RunStopped, match="budget"):
            run(token_budget=budget)
    report = run().report()
    assert (report["complete"], report["usage"]["learner"]["calls"]) == (True, len(requests))
    assert len(requests) == len(set(requests))


@pytest.mark.parametrize("create_prompt", [uuid4, str], ids=["never the same", "always the same"])
def test_an_agent_remembers_the_replies_that_its_moves_came_from(create_prompt):
    memories = []

    class SamplingAgent(Agent):
        model = staticmethod(lambda request: Reply(uuid4().hex, usage=Usage(input_tokens=10)))
        memory = ()

        async def act(self, request):
            for _ in range(2):
                self.memory += ((await self.ask([{"role": "user", "content": str(create_prompt())}])).content,)
            memories.append((request.game, self.memory))
            return "hello" if len(self.memory) < 8 else "<selection>"

    run = partial(panelbench.run, PANEL, policy=SamplingAgent, partner="reference", out="run")
    for budget in range(30, 200, 30):
        with pytest.raises(RunStopped, match="budget"):
            run(token_budget=budget)
    assert run().report()["complete"]
    assert len(memories) > len(set(memories)) == len({(game, len(memory)) for game, memory in memories})


@pytest.mark.parametrize("should_fail", [True, False])
def test_cancelled_agent_call_is_still_stored(should_fail):
    answered_requests = []

    async def answer_with_delay(request):
        if request.messages[0]["content"] == "slow":
            await asyncio.sleep(0.05)
        elif should_fail:
            raise GameFailed("content_filter", "no")
        answered_requests.append(request)
        return Reply("fine", usage=Usage(input_tokens=1))

    class CancellingAgent(Agent):
        model = staticmethod(answer_with_delay)

        async def act(self, request):
            tasks = [asyncio.ensure_future(self.ask([{"role": "user", "content": text}])) for text in ("slow", "fast")]
            try:
                await tasks[1]
            finally:
                tasks[0].cancel()
            return "<selection>"

    report = panelbench.run(PANEL, policy=CancellingAgent, partner="reference", out="run").report()
    assert report["usage"]["learner"]["calls"] == len(answered_requests) >= 10
    assert sum(request.messages[0]["content"] == "slow" for request in answered_requests) >= 10
    assert panelbench.verify("run").passed


@pytest.mark.parametrize("asks_for_a_plan", [False, True])
def test_a_fallback_move_after_the_agents_own_timeout_is_not_scored(asks_for_a_plan):
    move_requests = []

    async def answer_moves_slowly(request):
        if request.messages[0]["content"] == "move":
            move_requests.append(request)
            await asyncio.sleep(0.05)
        return "<selection>"

    class FallbackAgent(Agent):
        model = staticmethod(answer_moves_slowly)

        async def act(self, request):
            if asks_for_a_plan:
                await self.ask([{"role": "user", "content": "plan"}])
            task = asyncio.ensure_future(self.ask([{"role": "user", "content": "move"}]))
            for _ in range(10):  # Enough event loop iterations for a stored reply, but not for a new one.
                await asyncio.sleep(0)
            return "fallback" if task.cancel() else task.result().content

    def run():
        return panelbench.run(PANEL, policy=FallbackAgent, partner="reference", out="run", concurrency=1)

    assert [game["failure"]["kind"] for game in run().games()] == ["timeout"] * 10
    for _ in range(5):  # Each resume gets one move further.
        resumed_run = run()
    moves = [call.reply.content for replay in resumed_run.replays() for call in replay.calls if call.role == "learner"]
    assert resumed_run.report()["complete"]
    assert moves == ["<selection>"] * len(move_requests)
    assert panelbench.verify("run").passed
