"""Detects settings that a model or server does not accept. A setting is dropped only by the user's override."""

import re
from collections.abc import Sequence

from panelbench.advice import attach_remedies
from panelbench.providers.diagnostics.error_table import parse_context_length, parse_token_counts
from panelbench.providers.diagnostics.remedies import OptionSelector, UnsuitableSettings, create_settings_error
from panelbench.providers.diagnostics.servers import ServerInfo
from panelbench.providers.diagnostics.truncation import BYTES_PER_TOKEN
from panelbench.providers.http.errors import RequestError
from panelbench.providers.params import get_token_cap
from panelbench.providers.provider import Json
from panelbench_core.errors import Remedy
from panelbench_core.json_encoding import encode_call_json
from panelbench_core.spec.policy import SeatOptions
from panelbench_core.spec.seat import Request, Settings

MIN_TOKEN_LIMIT = 256
"""A lower number in an error message is neither a context length nor a token cap."""
MIN_CONTEXT_TOKENS = 4096
"""Assumed for a server that does not report its context length."""
MAX_CAP_SHARE = 1 / 4
"""If the prompt alone would fit, an overflow is attributed to a token cap of at least this fraction of the context."""
_SETTING_NAMES = ("temperature", "top_p", "max_tokens", "tool_choice")
_RESPONSES_PREFIXES = {"openai": "openai-responses", "azure": "azure-responses"}


class SettingsCheck:
    """Raises `UnsuitableSettings`, with remedies, for a setting that is refused or known to be ignored."""

    def __init__(self, name: str, title: str, options: SeatOptions) -> None:
        self._name = name
        self._title = title
        self._options = options
        self._selector = OptionSelector(options)

    def check_refused_settings(self, error: RequestError, settings: Settings, body: Json) -> None:
        """Raise if `error` rejects one of `settings`. Call it only if no request with them has succeeded."""
        hints, selector = error.hints, self._selector
        self._check_api(error, body)
        if "no_unquantized_host" in hints and self._options.is_baseline:
            remedy = Remedy(
                "accept any host, in a custom league", selector.select_param("provider.quantizations", None)
            )
            raise self._create_error(f"has no unquantized host ({error.message})", remedy)
        sent_names = [name for name in _SETTING_NAMES if getattr(settings, name) is not None]
        if "tool_choice" in sent_names and "tool_choice" not in body:
            sent_names.remove("tool_choice")
        refused_names = [name for name in sent_names if name in hints]
        # An error may name a parameter, such as thinking, only as the reason why a sampling setting is refused.
        for name, value in self._options.params.items() if refused_names in ([], ["max_tokens"]) else ():
            if value is not None and re.search(rf"\b{re.escape(name)}\b", f"{error.parameter} {error.message}"):
                remedy = Remedy("omit it", selector.select_param(name, None))
                raise self._create_error(f"refuses the field {name} ({error.message})", remedy)
        if self._options.overrides.get("reasoning_effort") and "reasoning_effort" in hints:
            raise self._create_error(f"refuses the override of reasoning_effort ({error.message}). Drop or change it")
        if "tools" in body and "tools_unsupported" in hints:
            raise UnsuitableSettings(f"{self._title} takes no tools, which this panel needs ({error.message})")
        if refused_names:
            raise self._create_refusal(refused_names, "refuses", error, settings)
        if "no_matching_host" in hints and sent_names:
            raise self._create_refusal(sent_names, "refuses one or more of", error, settings)

    def check_system_role(self, error: RequestError, request: Request) -> None:
        is_sent = self._options.overrides.get("system_role") != "user"
        if (
            "system_role" in error.hints
            and is_sent
            and any(message["role"] == "system" for message in request.messages)
        ):
            remedy = Remedy("prepend it to the first user message", self._selector.select_overrides(system_role="user"))
            raise self._create_error(f"rejects the system message ({error.message})", remedy)

    def check_cap_fits(self, error: RequestError, settings: Settings, body: Json, server: ServerInfo) -> None:
        """Raise if the token cap, rather than the prompt, caused `error`.

        Some servers reject a prompt that fits the context, if the prompt and the token cap together do not.
        """
        cap = get_token_cap(self._options.params, settings.max_tokens)
        context_tokens = parse_context_length(error.message) or server.context_tokens
        if not cap or (context_tokens and context_tokens < MIN_TOKEN_LIMIT):
            return
        mentions_cap = "max_tokens" in error.hints or cap in parse_token_counts(error.message)
        if error.cause != "context_overflow" and not (mentions_cap and context_tokens and context_tokens <= cap):
            return
        limit = context_tokens or max(cap, MIN_CONTEXT_TOKENS)
        # The estimate may be too low, so it needs a margin unless the error confirms that the cap was counted.
        prompt_tokens = len(encode_call_json(body)) // BYTES_PER_TOKEN * (1 if mentions_cap else 2)
        if cap >= MAX_CAP_SHARE * limit and prompt_tokens < limit:
            context = f"a context of {context_tokens:,} tokens" if context_tokens else "a context"
            raise self._create_error(
                f"has {context} with no room for both the prompt and max_tokens={cap} ({error.message}). "
                "Serve it with a longer context",
                Remedy("lower the cap instead", self._selector.select_cap(min(limit, cap) // 2)),
            )

    def check_tools(self, server: ServerInfo, settings: Settings) -> None:
        if server.drops_tools:
            raise UnsuitableSettings(
                f"{self._title} has a chat template that leaves tools out of the prompt, and this panel needs them. "
                "Start llama-server with --jinja and a --chat-template-file that has tools."
            )
        if server.is_ollama and settings.tool_choice == "required":
            raise self._create_override_error("is Ollama, which ignores tool_choice=required", {"tool_choice": "auto"})

    def check_context(self, server: ServerInfo, required_tokens: int) -> None:
        context_tokens = server.context_tokens
        if server.is_ollama and context_tokens and context_tokens < required_tokens:
            error = UnsuitableSettings(
                f"{self._title} is Ollama with a context of {context_tokens:,} tokens, and truncates longer prompts "
                f"without an error. The panels are frozen at {required_tokens:,}: restart it with "
                f"OLLAMA_CONTEXT_LENGTH={required_tokens}"
            )
            overrides = self._selector.select_overrides(context_tokens=context_tokens)
            raise attach_remedies(error, Remedy("play it with this context", overrides))

    def _check_api(self, error: RequestError, body: Json) -> None:
        """Raise if the model accepts tools, or any request, only through the Responses API."""
        prefix, _, model = self._name.partition("/")
        selector, remedies = self._selector, []
        refuses_thinking = "tools" in body and "reasoning_effort" in error.hints
        requires_responses = "responses_api_required" in error.hints
        if prefix in _RESPONSES_PREFIXES and (requires_responses or refuses_thinking):
            options = selector.select_policy(f"{_RESPONSES_PREFIXES[prefix]}/{model}")
            if selector.allows_reasoning_profile():
                options["profile"] = "reasoning"
            condition = ", without the override of reasoning_effort" if "reasoning_effort" in body else ""
            remedies.append(Remedy(f"play it through the Responses API{condition}", options))
        # A model that requires the Responses API may also refuse reasoning_effort=none, whatever its error says.
        if refuses_thinking and "reasoning_effort" not in body and not (remedies and requires_responses):
            overrides = selector.select_overrides(reasoning_effort="none")
            remedies.append(Remedy("disable its thinking, if it allows that", overrides))
        if remedies:
            raise self._create_error(f"refuses this request ({error.message})", *remedies)

    def _create_refusal(
        self, names: Sequence[str], verb: str, error: RequestError, settings: Settings
    ) -> UnsuitableSettings:
        changes: dict[str, object] = dict.fromkeys(names, "omit")
        if names == ["temperature", "top_p"] and "exclusive_settings" in error.hints:
            del changes["temperature"]  # It accepts either, and temperature has the greater effect.
        if "tool_choice" in changes and settings.tool_choice == "required":
            changes["tool_choice"] = "auto"
        if "max_tokens" in changes and (cap := settings.max_tokens):
            limits = [count for count in parse_token_counts(error.message) if MIN_TOKEN_LIMIT <= count < cap]
            changes["max_tokens"] = max(limits) if limits else "omit"
        values = ", ".join(f"{name}={getattr(settings, name)}" for name in names)
        return self._create_override_error(f"{verb} {values} ({error.message})", changes)

    def _create_override_error(self, problem: str, changes: dict[str, object]) -> UnsuitableSettings:
        overrides = self._selector.select_overrides(**changes)
        is_within_profile = changes.keys() != {"max_tokens"} and changes.get("tool_choice") != "omit"
        if is_within_profile and self._selector.allows_reasoning_profile(*changes):
            profile = Remedy("send settings that reasoning models accept", {"profile": "reasoning"})
            return self._create_error(problem, profile, Remedy("change only this", overrides))
        return self._create_error(problem, Remedy("play it anyway", overrides))

    def _create_error(self, problem: str, *remedies: Remedy) -> UnsuitableSettings:
        return create_settings_error(f"{self._title} {problem}", *remedies)
