"""The assembled response equals the non-streamed one, and agrees with the official SDKs."""

import json
import tracemalloc

import pytest
from anthropic import Anthropic
from hypothesis import given
from hypothesis import strategies as st
from openai import OpenAI

from panelbench import Reply, ToolCall
from panelbench.providers.formats.streams import AnthropicAssembler, ChatCompletionAssembler, ResponsesAssembler
from panelbench.providers.http.event_stream import EventStreamDecoder
from tools.event_streams import DONE, encode_event, encode_with_random_framing, to_events
from tools.wire_formats import build_response_body, validate_event

ASSEMBLERS = {"completions": ChatCompletionAssembler, "responses": ResponsesAssembler, "messages": AnthropicAssembler}
TEXT = st.text('a "\\\n\r:é\u2028\x85😀', max_size=12)
REPLIES = st.builds(
    Reply,
    content=st.none() | TEXT,
    tool_calls=st.lists(TEXT.map(lambda note: ToolCall("bid", json.dumps({"note": note}))), max_size=2),
    reasoning=st.none() | TEXT,
    finish_reason=st.sampled_from(["stop", "length", "content_filter"]),
)
REPLY = Reply("I bid é😀.", [ToolCall("bid", '{"price": 3}'), ToolCall("pass", "{}")], "Start low.", "stop", "model")


def assemble_response(api, chunks):
    decoder = EventStreamDecoder(ASSEMBLERS[api]())
    for chunk in chunks:
        decoder.feed_chunk(chunk)
    return json.loads(decoder.finish_response())


def assemble_message(*deltas):
    events = [{"choices": [{"delta": delta}]} for delta in deltas] + [{"choices": [{"finish_reason": "stop"}]}, DONE]
    return assemble_response("completions", map(encode_event, events))["choices"][0]["message"]


@pytest.mark.parametrize("api", ASSEMBLERS)
@given(reply=REPLIES, fragment_size=st.integers(1, 8), rng=st.randoms(use_true_random=True))
def test_valid_events_in_any_framing_give_the_unstreamed_response(api, reply, fragment_size, rng):
    response = build_response_body(api, reply)
    events = to_events(response, fragment_size)
    for event in events:
        if event != DONE:
            validate_event(api, event)
    assert assemble_response(api, encode_with_random_framing(events, rng)) == response


@pytest.mark.parametrize("api", ASSEMBLERS)
@pytest.mark.parametrize("terminator", [b"\n", b"\r\n", b"\r"])
def test_a_stream_may_arrive_one_byte_at_a_time(api, terminator):
    response = build_response_body(api, REPLY)
    content = b"".join(map(encode_event, to_events(response))).replace(b"data: {", b"data: {\ndata: ")
    assert assemble_response(api, (bytes([byte]) for byte in content.replace(b"\n", terminator))) == response


@pytest.mark.parametrize("api", ASSEMBLERS)
def test_a_stream_that_is_truncated_at_any_byte_gives_no_partial_reply(api):
    response = build_response_body(api, Reply("GO: north"))
    content = b"".join(map(encode_event, to_events(response, 6)))
    output_field = next(name for name in ("choices", "output", "content") if name in response)
    for size in range(len(content)):
        try:
            assembled = assemble_response(api, [content[:size]])
        except ValueError:
            continue
        assert assembled[output_field] == response[output_field]


def test_the_sdks_assemble_the_same_responses(serve):
    server = serve(lambda request: build_response_body(request.path, REPLY))
    messages = [{"role": "user", "content": "hello"}]
    with (
        OpenAI(base_url=server.url, api_key="key") as openai,
        Anthropic(base_url=server.root_url, api_key="key") as anthropic_client,
    ):
        with openai.chat.completions.stream(
            model="m", messages=messages, stream_options={"include_usage": True}
        ) as chat_stream:
            completion = chat_stream.get_final_completion()
        with openai.responses.stream(model="m", input="hello") as stream:
            response = stream.get_final_response()
        with anthropic_client.messages.stream(model="m", messages=messages, max_tokens=9) as stream:
            message = stream.get_final_message()

    def is_subset(actual, expected):
        """Compare two JSON values, ignoring additional keys.

        The SDKs add fields of their own, such as `parsed`.
        """
        if isinstance(actual, dict):
            return all(is_subset(value, expected.get(name)) for name, value in actual.items())
        if isinstance(actual, list):
            return all(map(is_subset, actual, expected, strict=True))
        return actual == expected

    for api, sdk_result in zip(ASSEMBLERS, [completion, response, message], strict=True):
        assembled = assemble_response(api, map(encode_event, to_events(build_response_body(api, REPLY))))
        assert is_subset(assembled, sdk_result.model_dump(mode="json", warnings=False))


def build_tool_call_delta(arguments, name=None, **fields):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}} | fields]}


@pytest.mark.parametrize(
    "deltas",
    [
        pytest.param(
            [
                build_tool_call_delta("{", "a", index=0),
                build_tool_call_delta("[", "b", index=1),
                build_tool_call_delta("}", index=0),
                build_tool_call_delta("]", index=1),
            ],
            id="interleaved",
        ),
        pytest.param(
            [build_tool_call_delta("{}", "a", index=0, id="1"), build_tool_call_delta("[]", "b", index=0, id="2")],
            id="same index",
        ),
        pytest.param(
            [build_tool_call_delta("{}", "a", id=""), build_tool_call_delta("[]", "b", id="")], id="no index or id"
        ),
        pytest.param(
            [
                build_tool_call_delta("{", "a", index=0, id="1"),
                build_tool_call_delta("}", "a", index=0, id="1"),
                build_tool_call_delta("[]", "b", index=1),
            ],
            id="repeated name",
        ),
    ],
)
def test_tool_calls_are_kept_apart(deltas):
    functions = [call["function"] for call in assemble_message(*deltas)["tool_calls"]]
    assert functions == [{"name": "a", "arguments": "{}"}, {"name": "b", "arguments": "[]"}]


def test_content_may_change_from_parts_to_text():
    def to_thinking_part(text):
        return {"type": "thinking", "thinking": [{"type": "text", "text": text}]}

    fragments = ["", [to_thinking_part("h")], [to_thinking_part("m")], "GO", ": north"]
    message = assemble_message(*({"role": "assistant", "content": fragment} for fragment in fragments))
    assert message == {"role": "assistant", "content": [to_thinking_part("hm"), {"type": "text", "text": "GO: north"}]}


def test_a_surrogate_pair_may_be_split_across_events():
    assert assemble_message({"content": "\ud83d"}, {"content": "\ude00 \ud83d"})["content"] == "😀 \ufffd"


@pytest.mark.parametrize(
    "final_event",
    [
        {"choices": [{"finish_reason": "stop", "usage": {"completion_tokens": 2}}]},
        {"choices": [{"finish_reason": "stop"}], "x_groq": {"usage": {"completion_tokens": 2}}},
        {"choices": [{"finish_reason": "stop"}], "usage": {"completion_tokens": 2}, "model": ""},
    ],
)
def test_usage_is_read_wherever_a_server_reports_it(final_event):
    events = [{"choices": [], "model": ""}, {"choices": [{"delta": {"content": "hi"}}], "model": "dated"}, final_event]
    response = assemble_response("completions", (encode_event(event).removesuffix(b"\n") for event in events))
    assert (response["model"], response["usage"]) == ("dated", {"completion_tokens": 2})


def test_anthropics_truncated_tool_arguments_stay_text():
    events = to_events(
        build_response_body("messages", Reply(tool_calls=REPLY.tool_calls[:1], finish_reason="length")), 9
    )
    del events[3]
    assert assemble_response("messages", map(encode_event, events))["content"][0]["input"] == '{"price":'


@pytest.mark.parametrize("api", ASSEMBLERS)
def test_events_are_not_retained(api):
    chunks = list(map(encode_event, to_events(build_response_body(api, Reply("word" * 4000)))))
    decoder = EventStreamDecoder(ASSEMBLERS[api]())
    tracemalloc.start()
    try:
        for chunk in chunks:
            decoder.feed_chunk(chunk)
        retained_bytes, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert retained_bytes < 100_000
