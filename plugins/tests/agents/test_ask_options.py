"""`Agent.ask` takes the agent's own settings, tool results and content parts, for each format of provider."""

import pytest

import panelbench
from panelbench import Agent, Reply
from tools.scripted_provider import start_scripted_provider
from tools.wire_formats import build_response_body, validate_request

PANEL = "practice/dealnodeal/role0/000"
SCHEMA = {"type": "object"}
TOOL = {"type": "function", "function": {"name": "add", "parameters": SCHEMA}}
TOOL_CALL = {"id": "call_7", "type": "function", "function": {"name": "add", "arguments": '{"a": 1}'}}
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
MESSAGES = [
    {"role": "system", "content": "be brief"},
    {"role": "user", "content": [{"type": "text", "text": "look"}, IMAGE]},
    {"role": "assistant", "content": None, "tool_calls": [TOOL_CALL]},
    {"role": "tool", "tool_call_id": "call_7", "content": "1337"},
]


class CustomOptionsAgent(Agent):
    async def act(self, request):
        return await self.ask(
            MESSAGES,
            tools=[TOOL],
            model="small",
            temperature=None,
            top_p=None,
            max_tokens=77,
            tool_choice={"type": "function", "function": {"name": "add"}},
            response_format={"type": "json_schema", "json_schema": {"name": "move", "schema": SCHEMA}},
        )


@pytest.mark.parametrize(
    ("provider", "max_tokens_field", "format_field"),
    [
        ("openai", "max_tokens", "response_format"),
        ("openai-responses", "max_output_tokens", "text"),
        ("anthropic", "max_tokens", "output_config"),
    ],
)
def test_the_agents_request_options_are_sent_in_the_providers_format(
    provider, max_tokens_field, format_field, monkeypatch
):
    with start_scripted_provider(lambda request: build_response_body(request.path, Reply("<selection>"))) as server:
        monkeypatch.setenv(f"{provider.partition('-')[0].upper()}_BASE_URL", server.url)
        run = panelbench.run(PANEL, policy=CustomOptionsAgent, agent_model=f"{provider}/model", partner="reference")
    body = server.requests[0].body
    assert validate_request(server.requests[0].path, body) == body
    assert (body["model"], body[max_tokens_field], "temperature" in body) == ("small", 77, False)
    assert ("add" in str(body["tool_choice"]), "json_schema" in str(body[format_field])) == (True, True)
    assert [str(body).count(text) for text in ("be brief", "AAAA", "call_7", "1337")] == [1, 1, 2, 1]
    assert run.report()["complete"]
    assert panelbench.verify(run).passed


def test_the_panels_tool_choice_applies_only_to_the_games_tools():
    class ToolLoopAgent(Agent):
        model = "openai/model"

        async def act(self, request):
            await self.ask(request.messages, tools=[TOOL])
            return await self.ask(request.messages, tools=request.tools)

    reply = Reply.calling("pass_turn", message="")
    with (
        start_scripted_provider(lambda request: build_response_body(request.path, reply)) as server,
        pytest.raises(panelbench.RunStopped, match="budget"),
    ):
        panelbench.run(
            "practice/barterbench",
            policy=ToolLoopAgent,
            partner="reference",
            base_url=server.url,
            limit=1,
            token_budget=600,
        )
    choices = {(request.body["tools"] == [TOOL], request.body["tool_choice"]) for request in server.requests}
    assert choices == {(True, "auto"), (False, "required")}


def test_a_python_model_gets_the_sampling_options_and_an_unknown_option_is_reported():
    class TemperatureAgent(Agent):
        model = staticmethod(lambda request: "<selection>" if request.settings.temperature == 0.25 else 1 / 0)
        option_name = "temperature"

        async def act(self, request):
            return await self.ask(request.messages, **{self.option_name: 0.25})

    class MisspelledOptionAgent(TemperatureAgent):
        option_name = "temprature"

    assert {game["status"] for game in panelbench.run(PANEL, policy=TemperatureAgent, partner="reference").games()} == {
        "scored"
    }
    game = panelbench.run(PANEL, policy=MisspelledOptionAgent, partner="reference").games()[0]
    assert "ask has no option temprature" in game["failure"]["message"]
