"""The interface through which a driver reaches its seats."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from random import Random
from typing import Protocol

from panelbench_core.spec.seat import Message, Reply, Tool


class Table(Protocol):
    """Sends requests to seats and logs events, for one episode or one branch of it."""

    @property
    def random(self) -> Random:
        """This table's random generator, seeded from the run's seed, the panel id and the case id."""

    def isolated_random(self, *, numpy: bool = False) -> AbstractContextManager[None]:
        """Return a context manager in which the global `random` module has this table's own state.

        Use it around library code that draws from or seeds the global generator. With `numpy`, `numpy.random` is
        isolated too. The state is seeded like `Table.random`, and persists from one block to the next.
        Inside the block, await only `ask` and `together`.
        """

    async def ask(self, seat: str, messages: Sequence[Message], *, tools: Sequence[Tool] = ()) -> Reply:
        """Send `seat` its complete history `messages`, with optional `tools`, and return its reply.

        Raises `GameFailed` if the call fails. That ends the episode, even if the driver catches the exception.
        """

    async def together[T](
        self, branches: Iterable[Callable[[Table], Awaitable[T]]], *, until: Callable[[T], bool] | None = None
    ) -> list[T]:
        """Run independent `branches` concurrently, each with its own table, and return their results in order.

        The list ends with the first result for which `until` is true. The calls of later branches are stored as unused,
        and their events and failures are discarded.
        """

    def log(self, kind: str, /, **data: object) -> None:
        """Record an event of type `kind` in the replay. `data` must be JSON-serializable, and is copied."""
