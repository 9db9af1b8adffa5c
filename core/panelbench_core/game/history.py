"""Copies a seat's messages, because a driver may mutate the originals."""

from collections.abc import Sequence

from panelbench_core.spec.conversation import Conversation
from panelbench_core.spec.seat import Message


def copy_messages(
    messages: Sequence[Message], previous_copies: list[Message], previous_messages: object
) -> tuple[int, list[Message]]:
    """Return (common_prefix_length, copies), reusing `previous_copies` for the unchanged prefix of `messages`.

    `previous_messages` is the sequence that `previous_copies` was copied from.
    """
    copies = previous_copies + [message.copy() for message in messages[len(previous_copies) :]]
    # Fast path: most histories are append-only, which one list comparison confirms.
    if (messages is previous_messages and type(previous_messages) is Conversation) or copies == messages:
        return len(previous_copies), copies
    changed_indices = (
        index for index, (old, new) in enumerate(zip(previous_copies, messages, strict=False)) if old != new
    )
    prefix_length = next(changed_indices, min(len(previous_copies), len(messages)))
    return prefix_length, previous_copies[:prefix_length] + [message.copy() for message in messages[prefix_length:]]
