"""Scripted players of Adventuregame, and the secrets that the leak check changes."""

import re
from collections.abc import Sequence
from itertools import islice

from panelbench import Case, Control, Request, Secret
from panelbench_clembench.controls import build_controls
from panelbench_clembench.disclosure import build_disclosure_counter
from panelbench_clembench.games.adventuregame import NARRATOR
from panelbench_clembench.games.adventuregame.pathfinding import find_routes
from panelbench_clembench.games.adventuregame.rules import DONE, TAG
from panelbench_clembench.games.adventuregame.solver import solve_instance
from panelbench_clembench.games.adventuregame.world import World

_MAX_REFERENCE_COMMANDS = 45
"""The reference player stops after this many commands, which is below the lowest turn limit."""


def build_perfect_reply(case: Case, request: Request) -> str:
    return f"{TAG} {next(islice(solve_instance(case.data), len(request.messages) // 2, None), DONE)}"


CONTROLS = build_controls(build_perfect_reply) | {
    "gives-up": Control(lambda case, request: f"{TAG} {DONE}", lambda case, seed: {"played": 1, "main_score": 0}),
}


def build_reference_reply(request: Request) -> str:
    """Explore and deliver entities with the standard verbs. Invented verbs and potion brewing are not supported."""
    prompts = [message["content"] for message in request.messages[::2]]
    sent_commands = [message["content"].removeprefix(f"{TAG} ") for message in request.messages[1::2]]
    goal = prompts[0].partition("Your goal for this game")[2].partition("\n")[0]
    deliveries = re.findall(r"the ([a-z ]+?) ([io]n) the ([a-z ]+?)(?=,| and |\.)", goal)
    current_room, rooms = "", {}
    for text in prompts:
        if room := re.search(r"You are in a ([a-z ]+) now\.(.*)", text):
            current_room, rooms[room[1]] = room[1], room[2]
    for entity, preposition, target in deliveries if len(sent_commands) < _MAX_REFERENCE_COMMANDS else ():
        take_command, put_command = f"take {entity}", f"put {entity} {preposition} {target}"
        if put_command not in sent_commands:
            entity_name, command = (target, put_command) if take_command in sent_commands else (entity, take_command)
            return f"{TAG} {_choose_approach_command(rooms, current_room, entity_name, sent_commands) or command}"
    return f"{TAG} {DONE}"


def _choose_approach_command(
    rooms: dict[str, str], current_room: str, entity_name: str, sent_commands: Sequence[str]
) -> str | None:
    """Return the next command that leads to `entity_name`, or None if it is accessible.

    `rooms` maps each visited room to its description.
    """
    mention_pattern = re.compile(rf"There (?:is|are) (?!a passage|passages)[^.]*?\ba {entity_name}(?:,| and |\.)")
    if mention_pattern.search(rooms[current_room]):
        containers = [entity_name, *re.findall(rf"The {entity_name} is in the ([a-z ]+)", rooms[current_room])]
        commands = (
            f"open {container}" for container in containers if f"The {container} is closed" in rooms[current_room]
        )
        return next((command for command in commands if command not in sent_commands), None)
    exits = {
        room: re.findall(r"\ba ([a-z ]+?)(?=,| and | here)", text.rpartition(" to")[2]) for room, text in rooms.items()
    }
    routes = find_routes(exits, current_room)
    matching_rooms = [room for room in routes if mention_pattern.search(rooms.get(room, ""))]
    return next(
        (f"go {routes[room][0]}" for room in matching_rooms or [room for room in routes if room not in rooms]), DONE
    )


def list_secrets(case: Case, seed: int) -> list[Secret]:
    """A room's contents are secret until the adventurer enters it."""
    world, kinds = World(case.data), case.data["kinds"]
    entity, room = next(
        row for row in world.atoms["at"] if row[1] != world.room and not kinds[world.get_kind(row[0])]["hidden"]
    )
    changed_kinds = {**kinds, world.get_kind(entity): {**kinds[world.get_kind(entity)], "hidden": True}}
    disclosure = build_disclosure_counter(lambda event: event.data.get("room") == room)
    return [Secret(NARRATOR, {**case.data, "kinds": changed_kinds}, disclosure)]
