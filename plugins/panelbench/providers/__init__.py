"""Registers the policies for models behind HTTP APIs, through the same hook as third-party plugins."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from panelbench_core.hookspecs import hookimpl
from panelbench_core.spec.policy import Policy, SeatKind, SeatOptions

if TYPE_CHECKING:
    from panelbench.providers.provider import Provider


def provider_seats(usage: str, provider: type[Provider] | str) -> SeatKind:
    """Return the `SeatKind` of a provider's models, for the hook `panelbench_seats`.

    `usage` is the syntax of their names, such as `acme/MODEL`. `provider` is a `Provider` subclass, or its
    `MODULE:CLASS`, which is imported only when a policy is built.
    """

    def build(name: str, options: SeatOptions) -> Policy:
        from panelbench.providers.model import ModelPolicy  # Deferred: `list` does not need aiohttp.

        return ModelPolicy(resolve_name(provider) if isinstance(provider, str) else provider, name, options)

    return SeatKind(f"{usage.partition('/')[0]}/", usage, build)


@hookimpl
def panelbench_seats() -> list[SeatKind]:
    return [
        provider_seats("openai/MODEL", f"{__name__}.vendors.openai:OpenAI"),
        provider_seats("openai-responses/MODEL", f"{__name__}.vendors.openai:OpenAIResponses"),
        provider_seats("azure/DEPLOYMENT", f"{__name__}.vendors.azure:Azure"),
        provider_seats("azure-responses/DEPLOYMENT", f"{__name__}.vendors.azure:AzureResponses"),
        provider_seats("openrouter/VENDOR/MODEL", f"{__name__}.vendors.openrouter:OpenRouter"),
        provider_seats("anthropic/MODEL", f"{__name__}.formats.anthropic:Anthropic"),
    ]
