"""Parses token counts and cost in OpenAI's two formats, and the variants of other servers."""

from panelbench.providers.formats.fields import get_dollars, parse_count
from panelbench_core.spec.seat import Usage


def parse_usage(counts: object, input_name: str, output_name: str) -> Usage | None:
    """Return the `Usage` in `counts`, or None if it has none.

    `input_name` and `output_name` are the format's keys for the two token counts.
    """
    if not isinstance(counts, dict):
        return None
    input_tokens, output_tokens = parse_count(counts, input_name), parse_count(counts, output_name)
    cached = parse_count(counts.get(f"{input_name}_details"), "cached_tokens") or parse_count(
        counts, "prompt_cache_hit_tokens"
    )
    reasoning = parse_count(counts.get(f"{output_name}_details"), "reasoning_tokens") or parse_count(
        counts, "reasoning_tokens"
    )
    cost = _parse_cost(counts) if "cost" in counts else None
    if not (input_tokens or output_tokens or cost):  # A gateway's placeholder for counts that it lacks.
        return None
    unattributed_tokens = parse_count(counts, "total_tokens") - input_tokens - output_tokens
    cache_tokens = cached
    if "cache_read_input_tokens" in counts or "cache_creation_input_tokens" in counts:
        cache_tokens = (cached or parse_count(counts, "cache_read_input_tokens")) + parse_count(
            counts, "cache_creation_input_tokens"
        )
    if cache_tokens > input_tokens or cache_tokens == unattributed_tokens:
        input_tokens += cache_tokens  # A gateway to Anthropic, whose input count leaves out the cache.
    elif input_tokens and unattributed_tokens > 0:
        output_tokens += unattributed_tokens  # Gemini and xAI omit the thinking.
        reasoning = max(reasoning, unattributed_tokens)
    if reasoning > output_tokens:
        output_tokens += reasoning
    return Usage(
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        cached_tokens=cached,
        reasoning_tokens=reasoning,
        cost=cost,
    )


def _parse_cost(counts: dict[str, object]) -> float | None:
    cost = get_dollars(counts, "cost")
    if not counts.get("is_byok"):
        return cost
    # With the user's own key for the host, OpenRouter's cost is only its fee.
    upstream = get_dollars(counts.get("cost_details"), "upstream_inference_cost")
    return None if upstream is None else upstream + (cost or 0)
