"""The input data of one episode, and the pinned files that it is read from."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from attrs import field, frozen


@frozen(kw_only=True)
class Source:
    """A file pinned by its SHA-256: downloaded from `url`, or computed by `derive` from the files `derived_from`.

    `path` is its relative path in a mirror and in the cache. The files in `beside`, such as a licence, are downloaded
    with it, but are optional in a mirror.
    """

    path: str
    sha256: str
    licence: str
    credit: str
    url: str | None = None
    derived_from: tuple[Source, ...] = ()
    derive: Callable[[Sequence[bytes]], bytes] | None = None
    beside: tuple[Source, ...] = ()


ReadSource = Callable[[Source], bytes]


@frozen
class Case:
    """The input data of one episode.

    `data` is JSON, and holds everything that the driver and scorer need. Cases with the same `component` are not
    statistically independent. `sha256` is the hash of the upstream row or instance, if there is one. `waits` is the
    estimated number of sequential calls, used to start long episodes first. A sample draws from each `stratum`, such as
    a difficulty level, in proportion to its size.

    `correlation_key` identifies what the case shares with cases of other components, such as the learner's prompt.
    Intervals of means merge the components that have a key in common. Samples and digests do not depend on it.
    """

    id: str
    component: str
    data: Mapping[str, Any]
    sha256: str | None = None
    waits: int = 1
    stratum: str = field(default="", eq=False)
    correlation_key: str = field(default="", eq=False)
