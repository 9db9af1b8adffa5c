"""Breadth-first search over the directed graph of room exits."""

from collections.abc import Mapping, Sequence


def find_routes(exits: Mapping[str, Sequence[str]], start: str) -> dict[str, list[str]]:
    """Map each room reachable from `start`, nearest first, to the rooms entered on a shortest route to it."""
    routes: dict[str, list[str]] = {start: []}
    for room in (queue := [start]):
        for neighbour in exits.get(room, ()):
            if neighbour not in routes:
                routes[neighbour] = [*routes[room], neighbour]
                queue.append(neighbour)
    return routes
