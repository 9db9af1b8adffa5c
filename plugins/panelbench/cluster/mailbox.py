"""Batches the messages between the coordinator and a worker."""

import asyncio
import pickle
from contextlib import suppress


class Mailbox[T]:
    def __init__(self) -> None:
        self._messages: list[T] = []
        self._has_messages = asyncio.Event()

    def put(self, message: T) -> None:
        self._messages.append(message)
        self._has_messages.set()

    async def take_batch(self, timeout: float | None = None) -> bytes:
        """Wait up to `timeout` seconds for a message, then remove all messages and return them as a pickled list."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await self._has_messages.wait()
        self._has_messages.clear()
        messages, self._messages = self._messages, []
        return pickle.dumps(messages)
