"""One seat's conversation history, and the requests built from it."""

from collections.abc import Sequence

from panelbench import Conversation, Message
from panelbench_dealnodeal import prompts
from panelbench_dealnodeal.parsing import is_marker

WORD_BUDGET = 5000


class Negotiator:
    def __init__(self, counts: Sequence[int], values: Sequence[int]) -> None:
        self.counts = counts
        self._history = Conversation()
        self._history.add("system", prompts.format_rules(tuple(counts), tuple(values), WORD_BUDGET))

    def build_turn_request(self) -> Conversation:
        if len(self._history) == 1:
            self._history.add("user", prompts.FIRST_TURN_PROMPT)
        return self._history

    def add_own_turn(self, tokens: Sequence[str]) -> None:
        self._history.add("assistant", _format_turn(tokens))

    def add_partner_turn(self, tokens: Sequence[str]) -> None:
        self._history.add("user", prompts.PARTNER_PREFIX + _format_turn(tokens))

    def build_selection_request(self) -> list[Message]:
        history, request = list(self._history), prompts.format_selection_request(tuple(self.counts))
        # Many chat templates reject consecutive user messages.
        if history[-1]["role"] == "user":
            history, request = history[:-1], f"{history[-1]['content']}\n\n{request}"
        return [*history, {"role": "user", "content": request}]


def _format_turn(tokens: Sequence[str]) -> str:
    # Some providers reject an empty message.
    return " ".join(tokens if is_marker(tokens) else tokens[:-1]) or prompts.EMPTY_TURN_TEXT
