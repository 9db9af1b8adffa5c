"""Makes upstream's Adventuregame deterministic, so that its episodes can be resumed and compared with the plugin's.

Its interpreter keeps facts in a set, and its prompts and results depend on the iteration order, which differs between
processes. This module patches in a set with the plugin's order, and the plugin's RNG for teleports.
"""

from collections.abc import Hashable, Iterable, Iterator
from random import Random
from types import SimpleNamespace
from typing import Any

_TELEPORT_SEED = 0
"""Must equal the seed in `games.adventuregame.interpreter`, which the worker cannot import."""
_LEADING_PREDICATES = ("at", "text", "openable", "takeable", "needs_support", "container", "support")


class _OrderedAtomSet(set[Any]):
    """A set that iterates by predicate, then in insertion order.

    The predicates in `_LEADING_PREDICATES` come first, followed by the others in reverse alphabetical order.
    """

    def __init__(self, atoms: Iterable[Hashable] = ()) -> None:
        self._insertion_order: dict[Any, None] = dict.fromkeys(atoms)
        self._sorted: list[Any] | None = None
        super().__init__(self._insertion_order)

    def add(self, atom: Hashable) -> None:
        super().add(atom)
        self._insertion_order[atom], self._sorted = None, None

    def update(self, *others: Iterable[Hashable]) -> None:
        for other in others:
            for atom in other:
                self.add(atom)

    def remove(self, atom: Hashable) -> None:
        super().remove(atom)
        del self._insertion_order[atom]
        self._sorted = None

    def union(self, *others: Iterable[Any]) -> "_OrderedAtomSet":
        result = _OrderedAtomSet(self._insertion_order)
        result.update(*others)
        return result

    def __deepcopy__(self, memo: object) -> "_OrderedAtomSet":
        return self.union()

    def __iter__(self) -> Iterator[Any]:
        if self._sorted is None:
            self._sorted = sorted(
                self._insertion_order,
                key=lambda atom: (-(*_LEADING_PREDICATES, atom[0]).index(atom[0]), atom[0]),
                reverse=True,
            )
        return iter(self._sorted)


def patch_fact_order(benchmark: Any) -> None:
    interpreter = benchmark.create_game_master.__globals__["AdventureIFInterpreter"]
    numpy = SimpleNamespace(random=SimpleNamespace(default_rng=lambda seed: Random(_TELEPORT_SEED)))
    interpreter.__init__.__globals__.update(set=_OrderedAtomSet, np=numpy)
