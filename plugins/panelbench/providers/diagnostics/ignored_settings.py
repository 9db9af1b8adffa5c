"""Sampling settings that a provider is known to accept and then ignore, with no sign of it in the reply."""

import re

from panelbench.providers.provider import Provider
from panelbench.providers.vendors.openrouter import OpenRouter
from panelbench_core.spec.seat import Settings


def list_ignored_settings(provider: Provider, settings: Settings) -> tuple[str, ...]:
    model = provider.model.lower()
    if _parse_version(model, "gemini-") >= (3, 6):
        ignored = ["temperature"]
    elif _is_deepseek_thinking_mode(provider) or (
        isinstance(provider, OpenRouter) and _parse_version(model, "claude-(?:[a-z]+-)?") >= (4, 7)
    ):
        ignored = ["temperature", "top_p"]
    else:
        return ()
    return tuple(name for name in ignored if provider.options.params.get(name, getattr(settings, name)) is not None)


def _parse_version(model: str, family: str) -> tuple[int, int]:
    match = re.search(rf"{family}(\d\d?)(?:[.-](\d\d?))?(?!\d)", model)
    return (int(match[1]), int(match[2] or 0)) if match else (0, 0)


def _is_deepseek_thinking_mode(provider: Provider) -> bool:
    """Return whether DeepSeek's own API runs the model in thinking mode. Other hosts apply the settings."""
    thinking_param = provider.options.params.get("thinking")
    if thinking_param == {"type": "disabled"}:
        return False
    if provider.access.base.host == "api.deepseek.com":
        return provider.model != "deepseek-chat" or thinking_param is not None
    return provider.model.endswith("deepseek-reasoner")
