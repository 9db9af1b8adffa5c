"""A mapping that defers loading its contents until they are accessed."""

from collections.abc import Callable, Iterator, Mapping


class LazyMapping[T](Mapping[str, T]):
    def __init__(self, load: Callable[[], Mapping[str, T]]) -> None:
        self._load = load

    def __getitem__(self, key: str) -> T:
        return self._load()[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._load())

    def __len__(self) -> int:
        return len(self._load())
