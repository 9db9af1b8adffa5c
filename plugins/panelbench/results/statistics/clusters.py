"""Merges sampling components whose games are correlated."""

from collections.abc import Mapping, Sequence

from panelbench_core.run.sampling import GameKey

type CorrelationKeys = Mapping[str, Sequence[str]]
"""By panel id, the `Case.correlation_key` of each game. A panel without keys is absent."""


def merge_components(components: Mapping[GameKey, str], correlation_keys: CorrelationKeys) -> dict[GameKey, str]:
    """Return the cluster of each game: the `components` that are connected through shared `correlation_keys`."""
    parents: dict[str, str] = {}

    def find_root(component: str) -> str:
        while (parent := parents.get(component, component)) != component:
            parents[component] = parents.get(parent, parent)
            component = parent
        return component

    first_components: dict[str, str] = {}
    for (panel_id, index), component in components.items():
        if panel_id in correlation_keys and (key := correlation_keys[panel_id][index]):
            parents[find_root(component)] = find_root(first_components.setdefault(key, component))
    return {game: find_root(component) for game, component in components.items()}
