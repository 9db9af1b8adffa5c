"""Stops a run whose token cap is consumed by thinking, or is not the cap that the host applies."""

import re

from panelbench.advice import attach_remedies, format_options
from panelbench.providers.diagnostics.remedies import OptionSelector, UnsuitableSettings, create_settings_error
from panelbench.providers.diagnostics.truncation import BYTES_PER_TOKEN
from panelbench.providers.diagnostics.unsupported_settings import MAX_CAP_SHARE
from panelbench.providers.formats.thinking import HIDDEN_THINKING, contains_thinking
from panelbench.providers.params import get_token_cap, list_cap_fields
from panelbench.terminal import print_notice
from panelbench_core.errors import Remedy
from panelbench_core.spec.policy import SeatOptions
from panelbench_core.spec.seat import Reply

MAX_INITIAL_TRUNCATIONS = 20
MIN_HOST_CAP = 128
"""In a truncated reply, an output token count below this is a gateway's placeholder, not a cap."""
CAP_TOLERANCE = 0.1
_INCOMPLETE_STATUS = re.compile(r'"status":\s*"incomplete"')
_CAP_REASON = re.compile(r'"reason":\s*"max_(output_)?tokens"')


class TokenCapCheck:
    """Checks each reply of one policy before it becomes a move."""

    def __init__(self, title: str, options: SeatOptions) -> None:
        self._title = title
        self._params = options.params
        self._selector = OptionSelector(options)
        self._is_cap_explicit = options.profile is not None or "max_tokens" in options.overrides
        self._initial_truncations: list[Reply] | None = None if options.profile == "native" else []

    def check_reply(self, reply: Reply, cap: int | None) -> None:
        selector, usage = self._selector, reply.usage
        if cap and not self._is_cap_explicit and contains_thinking(reply):
            raise create_settings_error(
                f"{self._title} thinks before it answers, and the frozen cap of {cap:,} tokens counts that thinking",
                Remedy("raise the cap", selector.select_higher_cap(cap)),
                Remedy("keep the frozen cap, and count truncated replies as moves", selector.select_frozen_cap(cap)),
            )
        if reply.finish_reason == "length":
            self._check_initial_truncations(reply, cap)
        else:
            self._initial_truncations = None
        if not (cap and usage and usage.output_tokens > cap):
            return
        # Some providers count thinking outside the cap, so only the visible text is compared with it.
        visible_tokens = min(usage.output_tokens - usage.reasoning_tokens, len(reply.content or ""))
        if visible_tokens > (1 + CAP_TOLERANCE) * cap:
            raise create_settings_error(
                f"{self._title} ignores max_tokens={cap}: it wrote {visible_tokens:,} tokens",
                Remedy("play it without a cap", selector.select_overrides(max_tokens="omit")),
            )

    def check_room(self, reply: Reply, cap: int | None, context_tokens: int | None) -> None:
        """Raise if the reply ended at the context's limit, under a cap that reserves much of that context."""
        requested_cap, usage = get_token_cap(self._params, cap) or 0, reply.usage
        if not (reply.finish_reason == "length" and usage and context_tokens):
            return
        is_context_full = usage.input_tokens < context_tokens <= usage.input_tokens + usage.output_tokens
        if is_context_full and requested_cap >= MAX_CAP_SHARE * context_tokens:
            raise create_settings_error(
                f"{self._title} has a context of {context_tokens:,} tokens with no room for both the prompt and "
                f"max_tokens={requested_cap}: a reply filled it. Serve it with a longer context",
                Remedy("lower the cap instead", self._selector.select_cap(min(context_tokens, requested_cap) // 2)),
            )

    def check_host_cap(self, reply: Reply, cap: int | None, agent_cap_field: str | None) -> None:
        """Raise if the host truncated the reply well below `cap`. `agent_cap_field` is set if an agent chose `cap`."""
        raw = reply.raw or ""
        if reply.finish_reason != "length" or (_INCOMPLETE_STATUS.search(raw) and not _CAP_REASON.search(raw)):
            return
        requested_cap = get_token_cap(self._params, cap) or 0
        if reply.usage:
            host_cap = upper_bound = reply.usage.output_tokens
        elif reply.reasoning == HIDDEN_THINKING:
            return
        else:
            # A token is at least one byte.
            texts = [reply.content, reply.reasoning, *(call.arguments for call in reply.tool_calls)]
            upper_bound = sum(len(text.encode()) for text in texts if text)
            host_cap = upper_bound // BYTES_PER_TOKEN
        if host_cap >= MIN_HOST_CAP and upper_bound < (1 - CAP_TOLERANCE) * requested_cap:
            options = self._selector.select_cap(host_cap)
            if agent_cap_field and not list_cap_fields(self._params):  # An override does not replace an agent's cap.
                options = self._selector.select_param(agent_cap_field, host_cap)
            raise create_settings_error(
                f"{self._title} truncated a reply at {'' if reply.usage else 'about '}{host_cap:,} tokens, where "
                f"{requested_cap:,} were requested, so the host has a cap of its own or too short a context. "
                "Raise that limit, or use another host",
                Remedy("play it at the host's cap", options),
            )

    def _check_initial_truncations(self, reply: Reply, cap: int | None) -> None:
        if (replies := self._initial_truncations) is None:
            return
        replies.append(reply)
        if len(replies) < MAX_INITIAL_TRUNCATIONS:
            return
        self._initial_truncations = None  # The replies in flight are paid for, so they are kept.
        problem = f"the first {MAX_INITIAL_TRUNCATIONS} replies of {self._title} were all cut off by the token cap"
        remedies = [Remedy("raise the cap, with another --out", self._selector.select_higher_cap(cap))]
        if self._selector.allows_native_profile:
            remedies.append(Remedy("resume this run, with such replies as moves", {"profile": "native"}))
        # Text may be a move, or thinking whose opening tag was in the prompt. Without the remedy that resumes the run,
        # only warn.
        elif any(truncated.tool_calls or (truncated.content or "").strip() for truncated in replies):
            print_notice(f"Warning: {problem}. To {remedies[0].goal}, use {format_options(remedies[0].options)}.")
            return
        raise attach_remedies(UnsuitableSettings(problem), *remedies)
