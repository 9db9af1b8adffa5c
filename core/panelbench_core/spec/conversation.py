"""An append-only message history."""

from collections.abc import Iterator, Sequence
from typing import Literal, overload

from panelbench_core.spec.seat import Message


class Conversation(Sequence[Message]):
    """An append-only history of one seat's messages.

    Pass it to `table.ask` in place of a list, so that each call need not compare the whole history with the previous
    request. Indexing and iteration return copies.
    """

    def __init__(self) -> None:
        self._messages: list[Message] = []

    def add(self, role: Literal["system", "user", "assistant"], content: str) -> None:
        """Append a message with `role` and `content`."""
        self._messages.append({"role": role, "content": content})

    def __len__(self) -> int:
        return len(self._messages)

    def __iter__(self) -> Iterator[Message]:
        return iter(self[:])

    @overload
    def __getitem__(self, index: int) -> Message: ...

    @overload
    def __getitem__(self, index: slice) -> list[Message]: ...

    def __getitem__(self, index: int | slice) -> Message | list[Message]:
        if isinstance(index, slice):
            return [message.copy() for message in self._messages[index]]
        return self._messages[index].copy()
