"""Detects a prompt that exceeded the context on a server that returned no error for it."""

from panelbench.providers.formats.finish_reasons import OVERFLOWED
from panelbench_core.errors import GameFailed
from panelbench_core.spec.seat import Reply, Request

MIN_PROMPT_TOKENS = 128
"""A lower count is a gateway's placeholder, not the remainder of a truncated prompt."""
BYTES_PER_TOKEN = 4
"""An estimate for a request's JSON."""


def check_context(request: Request, request_bytes: int, reply: Reply, context_tokens: int | None) -> None:
    """Fail the game if it exceeds the model's context. `context_tokens` is None unless the server reports it."""
    if reply.finish_reason == OVERFLOWED:
        raise GameFailed("context_overflow", "the reply reached the end of the model's context", reply)
    input_tokens = reply.usage.input_tokens if reply.usage else 0
    if context_tokens and input_tokens and reply.usage and input_tokens + reply.usage.output_tokens >= context_tokens:
        message = f"the prompt and reply filled the context of {context_tokens:,} tokens"
        raise GameFailed("context_overflow", message, reply)
    # A word is at least one token in any tokenizer. The byte size is a cheap filter before counting words.
    if input_tokens >= MIN_PROMPT_TOKENS and request_bytes > 5 * input_tokens:
        word_count = _count_words(request)
        if input_tokens < 0.9 * word_count:
            message = f"the server cut the prompt: it read {input_tokens:,} tokens of {word_count:,} words"
            raise GameFailed("context_overflow", message, reply)


def has_no_generation(reply: Reply) -> bool:
    """Whether the reply shows no sign that the model ran. Even an empty move takes one token to end."""
    return not (reply.content or reply.tool_calls or reply.reasoning or (reply.usage and reply.usage.output_tokens))


def exceeds_context(request: Request, request_bytes: int, context_tokens: int) -> bool:
    return request_bytes >= BYTES_PER_TOKEN * context_tokens or _count_words(request) >= context_tokens


def _count_words(request: Request) -> int:
    # Chat templates omit any thinking that a history holds.
    return sum([len(message["content"].rpartition("</think>")[2].split()) for message in request.messages])
