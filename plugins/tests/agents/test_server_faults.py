"""An agent's score does not depend on how its server is set up, whichever way the agent calls its model."""

from functools import partial

import aiohttp
import pytest

import panelbench
from panelbench import Agent, SetupError
from tools.scripted_provider import ScriptedResponse, build_completion, start_scripted_provider

HELLO = [{"role": "user", "content": "hello"}]
run = partial(
    panelbench.run,
    "practice/dealnodeal/role0/000",
    partner="reference",
    agent_model="openai/model",
    concurrency=1,
    out="run",
)


async def call_ask(agent, **fields):
    return (await agent.ask(**fields)).content


async def call_gateway(agent, **fields):
    headers = {"Authorization": f"Bearer {agent.api_key}"}
    async with aiohttp.request("POST", f"{agent.base_url}/chat/completions", json=fields, headers=headers) as response:
        return (await response.json())["choices"][0]["message"]["content"]


def create_agent(call_model, messages=HELLO, **fields):
    class Relay(Agent):
        async def act(self, request):
            return await call_model(self, messages=messages, **fields)

    return Relay


parametrize_callers = pytest.mark.parametrize("call_model", [call_ask, call_gateway])


@parametrize_callers
def test_lm_studios_empty_response_to_an_overflow_is_not_scored(call_model):
    listing = {"data": [{"id": "model", "max_context_length": 131072, "loaded_context_length": 512}]}
    agent = create_agent(call_model, [{"role": "user", "content": " word" * 600}], temperature=0)
    with start_scripted_provider(
        lambda request: build_completion("", usage={"prompt_tokens": 0, "completion_tokens": 0}),
        {"/api/v0/models": ScriptedResponse(listing)},
    ) as server:
        result = run(policy=agent, base_url=server.url, limit=1)
    assert {game["failure"]["kind"] for game in result.games()} == {"context_overflow"}


@parametrize_callers
def test_a_hosts_cap_below_the_agents_stops_the_run_and_the_remedy_works(call_model):
    truncated = build_completion("<selection>", "length", {"prompt_tokens": 10, "completion_tokens": 256})
    agent = create_agent(call_model, max_tokens=1000)
    with start_scripted_provider(lambda request: truncated) as server:
        with pytest.raises(SetupError, match=r"at 256 tokens, where 1,000 were requested.* --param max_tokens=256"):
            run(policy=agent, base_url=server.url)
        assert run(policy=agent, base_url=server.url, params={"max_tokens": 256}, out="capped").report()["complete"]


def test_thinking_under_the_panels_cap_stops_the_run_unless_the_agent_sets_its_own_cap():
    with start_scripted_provider(lambda request: build_completion("<selection>", reasoning="hm")) as server:
        with pytest.raises(SetupError, match=r"the frozen cap of .* counts that thinking"):
            run(policy=create_agent(call_ask, model="thinker"), base_url=server.url)
        agent = create_agent(call_ask, model="thinker", max_tokens=None)
        assert run(policy=agent, base_url=server.url, out="uncapped").report()["complete"]


def test_a_placeholder_key_is_not_redacted_from_a_gateway_reply(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "anything")
    with start_scripted_provider(lambda request: "anything else? <selection>") as server:
        result = run(policy=create_agent(call_gateway), base_url=server.url)
    assert {call["content"] for call in result.calls() if call["by_agent"]} == {"anything else? <selection>"}


@parametrize_callers
def test_the_system_role_override_applies_to_an_agents_own_calls(call_model):
    parts = [{"type": "text", "text": "hello"}]
    agent = create_agent(call_model, [{"role": "system", "content": "be brief"}, {"role": "user", "content": parts}])
    with start_scripted_provider(lambda request: "<selection>") as server:
        run(policy=agent, base_url=server.url, overrides={"system_role": "user"})
    expected_parts = [{"type": "text", "text": "be brief"}, *parts]
    assert server.requests[0].body["messages"] == [{"role": "user", "content": expected_parts}]
