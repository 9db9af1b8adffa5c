"""The interface through which a plugin runs a benchmark's original (upstream) code as a second driver."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, Protocol

from attrs import field, frozen

from panelbench_core.errors import GameFailed, NativeError
from panelbench_core.spec.case import Case, Source
from panelbench_core.spec.scorer import Metrics, Score
from panelbench_core.spec.seat import Message, Reply, Settings, Tool
from panelbench_core.spec.table import Table

Checkouts = str | PathLike[str] | Sequence[str | PathLike[str]]
type PythonPath = str | PathLike[str] | None
"""The path or command name of the interpreter for upstream code. None selects one automatically."""
SCORES_EVENT = "upstream_scores"
"""The kind of the event that stores upstream's metrics for an episode."""


@frozen(kw_only=True, eq=False)
class Upstream:
    """Declares a benchmark's original code, pinned to `commit` of `repository`.

    `files` maps each path that may be read in the checkout to its SHA-256.

    `adapter` is the `MODULE:CLASS` of an `Adapter`, which is imported only in a worker process. Its constructor gets
    the contents of `sources`, and `options` as keyword arguments. `bridge` is the `MODULE:CLASS` of a `Bridge`.
    `python` is the Python version that the code needs, if any. `requirements` are the packages that it needs, and
    `constraints` is the path of a pip constraints file that pins them.
    """

    repository: str
    commit: str
    files: Mapping[str, str]
    adapter: str
    sources: tuple[Source, ...] = ()
    python: tuple[int, int] | None = None
    requirements: tuple[str, ...] = ()
    constraints: Path | None = None
    options: Mapping[str, Any] = field(factory=dict)
    bridge: str | None = None


class UpstreamTable(Protocol):
    """A synchronous `Table` for adapters. A failed call raises a `BaseException`, so upstream code cannot catch it."""

    panel: str
    settings: Settings

    def ask(self, seat: str, messages: Sequence[Message], *, tools: Sequence[Tool] = ()) -> Reply:
        """Send `messages` and `tools` to `seat`, and return its reply."""

    def log(self, kind: str, /, **data: object) -> None:
        """Add an event of `kind` with the JSON `data` to the replay."""

    def call(self, method: str, /, *arguments: object) -> Any:
        """Invoke a method of this game's `Bridge` with JSON `arguments`. An exception in it ends the game."""


class Bridge:
    """The plugin's own code for one upstream game. It runs in panelbench's process, so it may import anything.

    A subclass adds the methods, plain or `async`, that its adapter invokes with `UpstreamTable.call`.
    They return built-in types.
    """

    def __init__(self, table: Table, panel_id: str, case: Case, seed: int) -> None:
        self.table, self.panel_id, self.case, self.seed = table, panel_id, case, seed

    async def ask(self, seat: str, messages: Sequence[Message], tools: Sequence[Tool]) -> Reply:
        """Serve the adapter's `UpstreamTable.ask`."""
        return await self.table.ask(seat, messages, tools=tools)

    def build_metrics(self, result: Metrics) -> Metrics:
        """Convert the return value of `Adapter.play` to the game's metrics."""
        return result


class Adapter:
    """Runs the upstream code. Its metrics have the same names and meanings as those of the plugin's scorer.

    Each game has a thread and its own state of the module `random`. Threads switch only in `ask` and `call`.
    In a separate interpreter, `import panelbench` provides only the names that adapters need.
    """

    def __init__(self, checkout: Path, sources: Mapping[Source, bytes]) -> None:
        """Import the upstream code. The working directory is temporary."""

    def play(self, table: UpstreamTable, case: Case, seed: int) -> Metrics:
        """Play `case` with `seed`, asking the seats through `table`, and return the episode's metrics."""
        raise NotImplementedError

    def aggregate(self, games: Sequence[Score]) -> Metrics:
        """Return a panel's metrics from the scores `games`. Implement it only if the upstream code computes them."""
        raise NotImplementedError

    def summarise(self, summary: str, games: Sequence[Score]) -> float | None:
        """Return the value of the native summary with the id `summary`. Implement it only if upstream computes it."""
        raise NotImplementedError


@contextmanager
def natively() -> Iterator[None]:
    """Convert an exception in the block to `NativeError`. `GameFailed` and errors of the host propagate."""
    try:
        yield
    except GameFailed, OSError, ImportError, MemoryError:  # These are faults of the host, not of the game.
        raise
    except Exception as error:
        raise NativeError(f"{type(error).__name__}: {error}") from error
