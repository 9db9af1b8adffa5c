"""OpenAI's Responses format, which some of its models need for tools, or for any request."""

from panelbench.providers.formats.fields import build_tool_call, get_optional_text
from panelbench.providers.formats.finish_reasons import normalize_finish_reason
from panelbench.providers.formats.streams import ResponsesAssembler
from panelbench.providers.formats.thinking import HIDDEN_THINKING
from panelbench.providers.formats.usage import parse_usage
from panelbench.providers.provider import Json, Provider
from panelbench_core.spec.seat import Reply, Request, Settings, Tool


class Responses(Provider):
    path = "responses"
    stream_assembler = ResponsesAssembler

    def body(self, request: Request, settings: Settings) -> Json:
        return {
            "model": self.model,
            "input": request.messages,
            "temperature": settings.temperature,
            "top_p": settings.top_p,
            "max_output_tokens": settings.max_tokens,
            "tools": [_convert_tool(tool) for tool in request.tools] or None,
            "tool_choice": settings.tool_choice if request.tools else None,
            "reasoning": self.reasoning_effort and {"effort": self.reasoning_effort},
            "store": False,
            "stream": False,
        }

    def reply(self, response: Json) -> Reply:
        if response.get("error") or response["status"] not in ("completed", "incomplete"):
            raise ValueError("the response is unfinished")
        items = response["output"]
        messages = [item for item in items if item["type"] == "message" and item.get("phase") != "commentary"]
        final_answers = [message for message in messages if message.get("phase") == "final_answer"]
        parts = [part for message in final_answers or messages for part in message["content"] or ()]
        texts = [part["text"] for part in parts if part["type"] == "output_text"]
        calls = tuple(
            build_tool_call(item["name"], item.get("arguments"), item.get("call_id"))
            for item in items
            if item["type"] == "function_call"
        )
        if response["status"] == "incomplete":
            # Treat any reason other than a content filter as truncation: a retry would favour short replies.
            reason = get_optional_text((response.get("incomplete_details") or {}).get("reason"))
            finish = "content_filter" if normalize_finish_reason(reason) == "content_filter" else "length"
        elif any(part["type"] == "refusal" for part in parts):
            finish = "content_filter"
        else:
            finish = "tool_calls" if calls else "stop"
        usage = parse_usage(response.get("usage"), "input_tokens", "output_tokens")
        if finish == "stop" and not (items or (usage and usage.output_tokens)):
            raise ValueError("the response has neither output items nor output tokens")
        thinking = [item for item in items if item["type"] == "reasoning"]
        thinking_texts = [
            part["text"] for item in thinking for part in item.get("content") or item.get("summary") or ()
        ]
        # A model that did not think still sends an empty reasoning item.
        is_hidden = thinking and (usage is None or usage.reasoning_tokens)
        return Reply(
            "".join(texts) if texts else None,
            calls,
            "\n\n".join(thinking_texts) or (HIDDEN_THINKING if is_hidden else None),
            finish,
            get_optional_text(response.get("model")),
            usage,
        )


def _convert_tool(tool: Tool) -> Json:
    # This API defaults to `strict`, which would prevent the invalid calls that a model can make on other APIs.
    return {"type": "function", "strict": False, "parameters": None, **tool["function"]}
