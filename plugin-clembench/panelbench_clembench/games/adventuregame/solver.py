"""Computes a command sequence that meets an instance's goals. Upstream's own solutions fail on many instances."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from panelbench_clembench.games.adventuregame import pddl
from panelbench_clembench.games.adventuregame.interpreter import Interpreter
from panelbench_clembench.games.adventuregame.pathfinding import find_routes
from panelbench_clembench.games.adventuregame.rules import DONE
from panelbench_clembench.instances import Json

_RECIPE_STEP = re.compile(r"^\d\. (?:Pour (\w+) into|.* using an? (.+)\.|\w+ (?:the|an?) (.+) \w+ your)", re.MULTILINE)


def solve_instance(data: Json) -> Sequence[str]:
    return _solve_serialized_instance(json.dumps(data))


@lru_cache(maxsize=64)
def _solve_serialized_instance(data: str) -> Sequence[str]:
    interpreter, commands = Interpreter(json.loads(data)), []
    for command in _Solver(interpreter).iter_commands():
        commands.append(command)
        interpreter.run(command)
    return (*commands, DONE)


class _Solver:
    """Generates commands lazily. The caller must run each command before it requests the next."""

    def __init__(self, interpreter: Interpreter) -> None:
        self.data, self.world = interpreter.data, interpreter.world

    def iter_commands(self) -> Iterator[str]:
        for state, entity, *locations in self.data["goals"]:
            if state == "at":
                yield from self._brew_potion()
            elif locations:
                yield from self._carry_to(entity, locations[0])
                yield self._format_command("put", entity, locations[0], state)
            else:
                yield from self._set_state(entity, state)

    def _format_command(self, action: str, entity: str, target: str | None = None, preposition: str = "") -> str:
        verb = re.findall(rf'{action.upper()}\.1: \(?"(\w+)"', self.data["grammar"])[0]
        return " ".join(
            [verb, self.world.get_name(entity), *([preposition, self.world.get_name(target)] if target else [])]
        )

    def _go_to(self, entity: str) -> Iterator[str]:
        """Yield the commands that go to `entity`, and open it and its containers if they are closed."""
        world = self.world
        exits = {row[0]: world.get_objects("exit", row[0]) for row in world.atoms["room"]}
        for room in find_routes(exits, world.room)[world.get_objects("at", entity)[0]]:
            yield self._format_command("go", room)
        for container in (entity, *world.get_objects("in", entity)):
            if world.has_atom("closed", container):
                yield self._format_command("open", container)

    def _carry_to(self, entity: str, target: str) -> Iterator[str]:
        yield from self._go_to(entity)
        yield self._format_command("take", entity)
        yield from self._go_to(target)

    def _set_state(self, entity: str, state: str) -> Iterator[str]:
        """Yield the commands that put `entity` in `state`.

        Each action with an invented verb sets one state, and may require another state as a precondition.
        """
        yield from self._go_to(entity)
        if not self.world.has_atom(state, entity):
            rules = {action["name"]: pddl.parse_rule(action["pddl"]) for action in self.data["actions"]}
            action = next(name for name, rule in rules.items() if (state, "?e") in rule.effect)
            for required_state, *arguments in rules[action].precondition[1:]:
                if arguments == ["?e"]:
                    yield from self._set_state(entity, required_state)
            yield self._format_command(action, entity)

    def _brew_potion(self) -> Iterator[str]:
        world, cauldron = self.world, "cauldron1"
        entities_by_name = {world.get_name(row[0]): row[0] for row in world.atoms["type"]}
        [(_, recipe)] = world.atoms["text"]
        for liquid, stirrer, ingredient in _RECIPE_STEP.findall(recipe):
            entity = entities_by_name[f"bucket of {liquid}" if liquid else stirrer or ingredient]
            yield from self._carry_to(entity, cauldron)
            if liquid:
                yield self._format_command("dump", entity, cauldron, "into")
            elif stirrer:
                yield self._format_command("stir", world.get_subjects("in", cauldron)[0], entity, "with")
            elif world.is_instance_of(entity, "wand"):
                yield self._format_command("wave", entity, cauldron, "at")
            else:
                yield self._format_command("put", entity, cauldron, "in")
                continue
            yield self._format_command("put", entity, "counter1", "on")
