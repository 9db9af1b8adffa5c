"""What `import panelbench` provides in an isolated worker: the adapter API, on the standard library alone.

The data classes have the attributes of the real ones, and are unpickled from instances of those.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import reduce
from operator import add
from types import SimpleNamespace
from typing import Any

__all__ = [
    "Adapter",
    "Case",
    "Event",
    "GameFailed",
    "Message",
    "Metrics",
    "NativeError",
    "Reply",
    "Score",
    "Settings",
    "Source",
    "Tool",
    "ToolCall",
    "UpstreamTable",
    "Usage",
    "mean",
    "natively",
]

Message = dict
Metrics = Mapping[str, Any]
Tool = Mapping[str, Any]
Case = Event = Reply = Score = Settings = ToolCall = UpstreamTable = Usage = SimpleNamespace


class Source(SimpleNamespace):
    """A dictionary key, identified by `path` and `sha256`."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Source) and (self.path, self.sha256) == (other.path, other.sha256)

    def __hash__(self) -> int:  # type: ignore[override]
        return hash((self.path, self.sha256))


class GameFailed(Exception):
    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.failure = SimpleNamespace(kind=kind, message=message)


class NativeError(GameFailed):
    def __init__(self, message: str) -> None:
        super().__init__("native_error", message)


class Adapter:
    def __init__(self, checkout: object, sources: object) -> None:
        pass

    def play(self, *arguments: object) -> Metrics:
        raise NotImplementedError

    aggregate = summarise = play


@contextmanager
def natively() -> Iterator[None]:
    try:
        yield
    except (GameFailed, OSError, ImportError, MemoryError):
        raise
    except Exception as error:
        raise NativeError(f"{type(error).__name__}: {error}") from error


def mean(values: Iterable[float]) -> float:
    numbers = list(values)
    return reduce(add, numbers) / len(numbers)
