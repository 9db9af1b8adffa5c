"""An SDK inside `act` calls the run's model through the gateway."""

import asyncio
import json
import time
from contextlib import suppress
from datetime import datetime
from functools import partial
from threading import Event

import aiohttp
import anthropic
import openai
import pytest

import panelbench
from panelbench import Agent, Reply, RunStopped, SetupError, ToolCall
from tools.scripted_provider import build_completion, build_error_response, start_scripted_provider
from tools.wire_formats import build_response_body, validate_event

PANEL = "practice/dealnodeal/role0/000"
KEY = "sk-9fQ2x7LmW4zR8vB1nC6tY3kD0hJ5"
HELLO = [{"role": "user", "content": "hello"}]
REPLY = Reply("grüß", (ToolCall("add", '{"a": 1}'),), "a thought", model="served")
run = partial(panelbench.run, PANEL, partner="reference", agent_model="openai/model", out="run")


def create_agent(call_model):
    """Return an agent class that awaits `call_model(agent, request)` before each move."""

    class Caller(Agent):
        async def act(self, request):
            await call_model(self, request)
            return "<selection>"

    return Caller


def create_single_use_agent(call_model):
    """Like `create_agent`, for only the first move of a run. An SDK's client is slow to construct."""
    pending = [call_model]
    return create_agent(lambda agent, request: pending.pop()(agent) if pending else asyncio.sleep(0))


async def post(agent, body, api="chat/completions", token=None):
    headers = {"Authorization": f"Bearer {token or agent.api_key}"}
    data = body if isinstance(body, str) else json.dumps(body)
    async with aiohttp.request("POST", f"{agent.base_url}/{api}", data=data, headers=headers) as response:
        return response.status, await response.text()


def list_failures(result):
    return [tuple(game["failure"].values()) for game in result.games() if game["failure"]]


def test_the_sdks_get_the_same_reply_streamed_or_not_in_each_api():
    responses = {}

    async def call_model(agent):
        options = {"base_url": agent.base_url, "api_key": agent.api_key}
        async with openai.AsyncOpenAI(**options) as client, anthropic.AsyncAnthropic(**options) as other_client:
            arguments = {"model": "model", "messages": HELLO}
            async with client.chat.completions.stream(**arguments, stream_options={"include_usage": True}) as stream:
                responses["chat"] = (
                    await stream.get_final_completion(),
                    await client.chat.completions.create(**arguments),
                )
            async with client.responses.stream(model="model", input="hello") as stream:
                responses["responses"] = await stream.get_final_response(), await client.responses.create(input="hello")
            async with other_client.messages.stream(**arguments, max_tokens=9) as stream:
                whole_message = await other_client.messages.create(**arguments, max_tokens=9)
                responses["messages"] = await stream.get_final_message(), whole_message

    with start_scripted_provider(lambda request: build_response_body(request.path, REPLY)) as server:
        result = run(policy=create_single_use_agent(call_model), base_url=server.url)
    assert not list_failures(result)
    for completion in responses["chat"]:
        message = completion.choices[0].message
        assert (message.content, message.tool_calls[0].function.arguments) == ("grüß", '{"a": 1}')
        assert completion.usage.total_tokens == 15
    for response in responses["responses"]:
        assert (response.output_text, response.output[2].arguments, response.usage.total_tokens) == (
            "grüß",
            '{"a": 1}',
            15,
        )
    for message in responses["messages"]:
        thinking, text, call = message.content
        assert (thinking.thinking, thinking.signature, text.text, call.input) == ("a thought", "s", "grüß", {"a": 1})
        assert (message.usage.input_tokens, message.usage.output_tokens) == (10, 5)
    expected_paths = [f"/v1/{api}" for api in ("chat/completions", "responses", "messages") for _ in range(2)]
    assert [request.path for request in server.requests] == expected_paths
    assert result.report()["usage"]["learner"]["input_tokens"] == 60


@pytest.mark.parametrize("api", ["chat/completions", "responses", "messages"])
def test_each_streamed_event_is_valid_for_the_sdks_types(api):
    texts = []

    async def call_model(agent):
        texts.append((await post(agent, {"messages": HELLO, "input": HELLO, "stream": True}, api))[1])

    with start_scripted_provider(lambda request: build_response_body(request.path, REPLY)) as server:
        run(policy=create_single_use_agent(call_model), base_url=server.url)
    events = [json.loads(line[6:]) for line in texts[0].splitlines() if line.startswith("data: {")]
    assert len(events) > 1
    for event in events:
        validate_event(api, event)


def test_a_call_has_the_agents_fields_and_none_of_the_panels():
    messages = [
        {"role": "user", "content": [{"type": "text", "text": "hello"}]},
        {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": {"name": "f"}}]},
        {"role": "tool", "tool_call_id": "1", "content": "2"},
    ]
    body = {"model": "small", "messages": messages, "max_completion_tokens": 9, "temperature": 0.25, "seed": 1}
    body |= {"response_format": {"type": "json_object"}, "tools": [{"type": "function", "function": {"name": "f"}}]}

    async def call_model(agent):
        await post(agent, body)
        await post(agent, {"messages": HELLO})

    def script(request):
        return build_completion() | {"model": f"{request.body['model']}-1"}

    with start_scripted_provider(script) as server:
        result = run(policy=create_single_use_agent(call_model), base_url=server.url, params={"stream": False})
    assert [request.body for request in server.requests] == [
        body | {"stream": False},
        {"model": "model", "messages": HELLO, "stream": False},
    ]
    assert result.report()["labels"]["agent"].endswith("answered by model-1, small-1")
    assert [call["messages"] for call in result.calls(whole_requests=True) if call["model"]] == [messages, HELLO]
    assert panelbench.verify("run").passed
    result.export("calls.csv", rows="calls")


def test_the_real_key_stays_with_the_run_and_a_token_is_for_one_instance(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    tokens, responses = {}, []

    async def call_model(agent, request):
        tokens[request.game] = agent.api_key
        assert agent.base_url.startswith("http://127.0.0.1:")
        responses.append(await post(agent, {"messages": [{"role": "user", "content": agent.api_key}]}))
        expired_tokens = [token for game, token in tokens.items() if game != request.game][:1] * (len(tokens) == 10)
        for token in (KEY, "another", *expired_tokens):
            assert (await post(agent, {"messages": HELLO}, token=token))[0] == 401

    with start_scripted_provider(lambda request: request.headers["authorization"]) as server:
        result = run(policy=create_agent(call_model), base_url=server.url, concurrency=1)
    assert not list_failures(result)
    assert len(set(tokens.values())) == 10
    assert [request.headers["authorization"] for request in server.requests] == [f"Bearer {KEY}"] * len(responses)
    assert all(status == 200 and "[redacted]" in text for status, text in responses)
    assert not any(secret in str((responses, result.calls())) for secret in (KEY, *tokens.values()))


def test_a_failed_call_fails_the_game_although_the_agent_hides_it_and_retries_forever():
    async def call_model(agent):
        async with openai.AsyncOpenAI(base_url=agent.base_url, api_key=agent.api_key) as client:
            while True:
                with suppress(openai.APIError):
                    return await client.chat.completions.create(model="model", messages=HELLO)

    too_long = build_error_response(400, "too long", code="context_length_exceeded")
    with start_scripted_provider(lambda request: "fine" if request.index else too_long) as server:
        result = run(policy=create_single_use_agent(call_model), base_url=server.url)
    assert [kind for kind, _ in list_failures(result)] == ["context_overflow"]
    assert len(server.requests) == 1


def test_a_transient_error_is_retried_by_the_run_and_counted():
    busy = build_error_response(429, "slow down", {"retry-after-ms": "1"})
    agent = create_single_use_agent(lambda agent: post(agent, {"messages": HELLO}))
    with start_scripted_provider(lambda request: "fine" if request.index else busy) as server:
        result = run(policy=agent, base_url=server.url)
    assert not list_failures(result)
    assert result.report()["usage"]["learner"]["retries"] == {"rate_limit": 1}


def test_an_sdk_that_times_out_and_retries_gets_the_first_sample():
    has_retried, contents = Event(), []

    async def record_retry(request):
        if request.headers["x-stainless-retry-count"] != "0":
            has_retried.set()

    async def call_model(agent):
        http_client = openai.DefaultAsyncHttpxClient(event_hooks={"request": [record_retry]})
        options = {"timeout": 0.5, "max_retries": 20, "http_client": http_client}
        async with openai.AsyncOpenAI(base_url=agent.base_url, api_key=agent.api_key, **options) as client:
            completion = await client.chat.completions.create(model="model", messages=HELLO)
            contents.append(completion.choices[0].message.content)

    with start_scripted_provider(lambda request: has_retried.wait() and f"sample {request.index}") as server:
        run(policy=create_single_use_agent(call_model), base_url=server.url)
    assert (contents, len(server.requests)) == (["sample 0"], 1)


def test_an_agent_that_hides_its_clients_timeout_is_unscored_and_resumes_with_the_stored_reply():
    has_arrived, has_cancelled = Event(), Event()

    async def cancel_call(agent):
        call = asyncio.create_task(post(agent, {"messages": HELLO}))
        await asyncio.to_thread(has_arrived.wait)
        call.cancel()
        asyncio.get_running_loop().call_soon(has_cancelled.set)

    def script(request):
        has_arrived.set()
        return has_cancelled.wait() and "late"

    pending = [lambda agent: post(agent, {"messages": HELLO}), cancel_call]
    agent = create_agent(lambda agent, request: pending.pop()(agent) if len(pending) == size else asyncio.sleep(0))
    with start_scripted_provider(script) as server:
        size = 2
        assert [kind for kind, _ in list_failures(run(policy=agent, base_url=server.url))] == ["timeout"]
        size = 1
        assert not list_failures(run(policy=agent, base_url=server.url))
    assert (pending, len(server.requests)) == ([], 1)


def test_identical_requests_are_separate_samples():
    async def call_model(agent):
        await asyncio.gather(*(post(agent, {"messages": HELLO}) for _ in range(3)))
        await post(agent, {"messages": HELLO})

    with start_scripted_provider(lambda request: "fine") as server:
        run(policy=create_single_use_agent(call_model), base_url=server.url)
    assert len(server.requests) == 4


@pytest.mark.parametrize("read_clock", [time.time, datetime.now, lambda: f"{time.ctime()} {time.time_ns()}"])
def test_a_budget_stop_within_a_move_pays_for_no_call_twice_although_prompts_hold_a_timestamp(read_clock):
    async def ask_topic(agent, topic):
        status, text = await post(agent, {"messages": [{"role": "user", "content": f"{read_clock()}|{topic}"}]})
        assert status != 200 or json.loads(text)["choices"][0]["message"]["content"] == topic

    async def call_model(agent, request):
        await asyncio.gather(
            *(ask_topic(agent, f"{request.game} {len(request.messages)} {index}") for index in range(3))
        )

    with start_scripted_provider(lambda request: request.text.partition("|")[2]) as server:
        resume = partial(run, policy=create_agent(call_model), base_url=server.url, concurrency=1)
        for budget in (30, 105, 165):
            with pytest.raises(RunStopped, match="budget"):
                resume(token_budget=budget)
        result = resume()
    topics = [request.text.partition("|")[2] for request in server.requests]
    assert not list_failures(result)
    assert len(topics) == len(set(topics)) == result.report()["usage"]["learner"]["calls"]


def test_an_interrupted_move_never_gets_the_reply_to_a_request_about_another_date():
    days = ["Monday 2027-03-01", "Tuesday 2027-03-02"]

    async def call_model(agent, request):
        for day in days:
            status, text = await post(agent, {"messages": [{"role": "user", "content": day}]})
            assert status != 200 or json.loads(text)["choices"][0]["message"]["content"] == day

    with start_scripted_provider(lambda request: request.text) as server:
        resume = partial(run, policy=create_agent(call_model), base_url=server.url, concurrency=1)
        with pytest.raises(RunStopped, match="budget"):
            resume(token_budget=15)
        days.reverse()
        assert not list_failures(resume())


@pytest.mark.parametrize("api", ["chat/completions", "responses", "messages"])
def test_an_invalid_output_that_the_host_reports_as_an_error_reaches_the_agent_as_a_reply(api):
    responses = []

    async def call_model(agent):
        responses.append(await post(agent, {"messages": HELLO, "input": HELLO, "tools": [{"name": "f"}]}, api))

    error = build_error_response(400, "Failed to call a function", code="tool_use_failed", failed_generation="oops")
    with start_scripted_provider(lambda request: error) as server:
        run(policy=create_single_use_agent(call_model), base_url=server.url)
    ((status, text),) = responses
    assert (status, "oops" in text, "error" in json.loads(text), len(server.requests)) == (200, True, False, 1)


@pytest.mark.parametrize(
    ("api", "body", "expected_message"),
    [
        ("chat/completions", "{", "is not JSON"),
        ("messages", {"messages": "hello"}, "messages is not a list of objects"),
        ("responses", {"input": "hello", "background": True}, "background"),
        ("embeddings", {"input": "hello"}, "called /embeddings"),
    ],
)
def test_a_request_that_cannot_be_forwarded_fails_the_game(api, body, expected_message):
    with start_scripted_provider(lambda request: "fine") as server:
        result = run(policy=create_single_use_agent(lambda agent: post(agent, body, api)), base_url=server.url)
    ((kind, message),) = list_failures(result)
    assert (kind, expected_message in message, server.requests) == ("plugin_error", True, [])


def test_a_synchronous_client_works_in_a_synchronous_act_and_is_refused_in_an_async_one():
    class Threaded(Agent):
        def act(self, request):
            with openai.OpenAI(base_url=self.base_url, api_key=self.api_key, max_retries=0) as client:
                return client.chat.completions.create(model=self.model_name, messages=HELLO).choices[0].message.content

    class Blocking(Threaded):
        async def act(self, request):
            return super().act(request)

    with start_scripted_provider(lambda request: "<selection>") as server:
        assert run(policy=Threaded, base_url=server.url).report()["complete"]
        with pytest.raises(SetupError, match="synchronous client in `async def act`"):
            run(policy=Blocking, base_url=server.url, out="blocking", concurrency=1)


def test_a_missing_or_unsuitable_model_is_named():
    agent = create_agent(lambda agent, request: post(agent, {"messages": HELLO}))
    with pytest.raises(SetupError, match="add --agent-model"):
        run(policy=agent, agent_model=None)
    with pytest.raises(SetupError, match="needs a model behind an API"):
        run(policy=agent, agent_model="reference", out="other")
    with pytest.raises(SetupError, match="reference is neither"):
        run(policy="reference", out="unused")


def test_the_gateway_is_unavailable_in_init_and_a_subclass_may_reuse_its_names():
    class Early(Agent):
        def __init__(self):
            self.url = self.base_url

    class Own(Agent):
        def __init__(self):
            self.base_url = self.api_key = "<selection>"

        async def act(self, request):
            return self.base_url

    with pytest.raises(SetupError, match="base_url is available only once `act`"):
        run(policy=Early)
    assert run(policy=Own, agent_model=None).report()["complete"]


@pytest.mark.parametrize("is_token_shared", [True, False])
def test_an_agent_that_hides_the_refusal_of_its_token_stops_the_run(is_token_shared):
    tokens = [] if is_token_shared else [KEY]

    async def call_model(agent, request):
        tokens.append(agent.api_key)
        await post(agent, {"messages": HELLO}, token=tokens[0])

    with (
        start_scripted_provider(lambda request: "fine") as server,
        pytest.raises(SetupError, match="refused a call with the wrong API key"),
    ):
        run(policy=create_agent(call_model), base_url=server.url, concurrency=1)
    assert sum(game["status"] == "scored" for game in panelbench.load("run").games()) <= is_token_shared
