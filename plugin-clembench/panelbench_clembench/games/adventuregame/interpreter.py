"""Executes a player's commands, and the events that they trigger."""

from collections import defaultdict
from collections.abc import Iterator
from copy import copy
from random import Random
from string import digits

from attrs import frozen

from panelbench_clembench.games.adventuregame import commands, pddl
from panelbench_clembench.games.adventuregame.events import find_event_binding
from panelbench_clembench.games.adventuregame.narrator import Narrator, render_template
from panelbench_clembench.games.adventuregame.world import INVENTORY, PLAYER, Binding, World
from panelbench_clembench.instances import Json

PARSING, RESOLUTION = "parsing", "resolution"
TELEPORT_SEED = 0
_ENTITY_ONLY_ACTIONS = ("take", "put", "open", "close")


class EpisodeAborted(Exception):
    """Upstream's interpreter raises or does not terminate on this command. The argument is the reason code."""


class _CommandRejected(Exception):
    def __init__(self, phase: str, failure: str, text: str) -> None:
        self.phase, self.failure, self.text = phase, failure, text


@frozen
class CommandResult:
    """A command's response `text`, with its `action` if it succeeded, or else its `failure` code and `phase`."""

    text: str
    action: str | None = None
    failure: str | None = None
    phase: str | None = None


class Interpreter:
    """Runs commands on one `World`. `goals_met` is updated after each successful command, before its events fire."""

    def __init__(self, data: Json) -> None:
        self.data, self.world = data, World(data)
        self.narrator = Narrator(self.world, data["texts"], data["shown_states"])
        self.goals_met: list[bool] = [False] * len(data["goals"])
        self._kinds_by_name = {definition["name"]: kind for kind, definition in data["kinds"].items()}
        self._actions = {action["name"]: action for action in data["actions"]}
        self._events = [pddl.parse_rule(event["pddl"]) for event in data["events"]]
        self._random = Random(TELEPORT_SEED)
        self._events_exhausted = False

    def run(self, command: str) -> CommandResult:
        try:
            parsed_command = self._parse_command(command)
            text = self._apply_command(parsed_command)
        except _CommandRejected as rejection:
            return CommandResult(
                self._append_event_feedback(rejection.text), failure=rejection.failure, phase=rejection.phase
            )
        self.goals_met = [self.world.has_atom(*goal) for goal in self.data["goals"]]
        self._events_exhausted = False
        return CommandResult(self._append_event_feedback(text), parsed_command.action)

    def simulate_plan(self, plan: list[str]) -> int:
        """Return how many commands of `plan` succeed before the first failure.

        Restores `world`, but not `goals_met`.
        """
        world = self.world
        saved_atoms, saved_counters = copy(world.atoms), copy(world.counters)
        world.atoms.update({predicate: copy(rows) for predicate, rows in saved_atoms.items()})
        success_count = next((index for index, command in enumerate(plan) if self.run(command).failure), len(plan))
        world.atoms, world.counters = saved_atoms, saved_counters
        return success_count

    def _build_rejection(self, failure: str, text_name: str, *values: object, phase: str = PARSING) -> _CommandRejected:
        return _CommandRejected(phase, failure, self.narrator.format_text(text_name, *values))

    def _parse_command(self, command: str) -> commands.Command:
        """Parse `command`, and resolve its noun phrases to entity kinds. Raises `_CommandRejected` on failure."""
        text = (command[:-1] if command.endswith((".", "!")) else command).lower()
        try:
            parsed = commands.parse_command(self.data["grammar"], tuple(self._actions), text)
        except commands.CommandTooLong:
            raise EpisodeAborted("endless_command") from None
        if parsed is None:
            verb = commands.get_first_word(text)
            if verb is None or verb in self._actions:
                raise self._build_rejection("malformed_command" if verb else "lark_exception", "not_understood")
            raise self._build_rejection("undefined_action_verb", "unknown_verb", verb)
        return parsed._replace(entities=tuple(self._resolve_kinds(parsed)))

    def _resolve_kinds(self, command: commands.Command) -> Iterator[str]:
        if not command.entities:
            return
        world, action = self.world, command.action
        yield (first_kind := self._resolve_kind(command.entities[0]))
        if action in _ENTITY_ONLY_ACTIONS and first_kind in world.types["room"]:
            raise self._build_rejection("manipulating_room", f"{action}_room", action, first_kind)
        if len(command.entities) == 1:
            return
        if action == "take" and command.entities[1] == INVENTORY:
            if first_kind in map(world.get_kind, world.get_subjects("in", INVENTORY)):
                raise self._build_rejection(
                    "taking_from_inventory", "already_carried", world.get_name(first_kind), phase=RESOLUTION
                )
            raise self._build_rejection("taking_from_inventory", "take_from_inventory")
        yield (second_kind := self._resolve_kind(command.entities[1]))
        # Upstream compares a kind with a display name, so a room with a two-word name never equals the current room.
        if second_kind in world.types["room"] and second_kind != world.get_name(world.room):
            raise self._build_rejection("other_room_argument", "other_room", second_kind)

    def _resolve_kind(self, name: str) -> str:
        if name not in self._kinds_by_name:
            raise self._build_rejection("undefined_repr_str", "unknown_name", name)
        return str(self._kinds_by_name[name])

    def _apply_command(self, command: commands.Command) -> str:
        """Apply `command` and return its feedback. A failed precondition is reported before a wrong argument type."""
        world, action = self.world, self._actions[command.action]
        rule = pddl.parse_rule(action["pddl"])
        arguments = {
            variable: self._resolve_argument(command, *sources) for variable, sources in action["arguments"].items()
        }
        binding = {
            variable: value if _is_entity_id(value) else value and world.find_entity(value)
            for variable, value in arguments.items()
        }

        if (test_index := world.find_failed_test(rule.precondition, binding)) is not None:
            if None in binding.values():
                raise self._build_rejection("take_non_takeable_object", "impossible", phase=RESOLUTION)
            template, failure = action["failed_tests"][test_index]
            raise _CommandRejected(RESOLUTION, failure, self._render_feedback(template, binding).capitalize())
        for variable, type_name in rule.parameters.items():
            if (value := arguments[variable]) and not world.is_instance_of(value, type_name):
                template, failure = action["wrong_types"][variable]
                placeholder_values = defaultdict(str, {variable[1:]: value})
                raise _CommandRejected(
                    RESOLUTION, failure, render_template(template, placeholder_values.__getitem__).capitalize()
                )

        world.apply(rule.effect, binding)
        return self._render_feedback(action["success"], binding, command)

    def _resolve_argument(self, command: commands.Command, source: str, fallback: str | None = None) -> str | None:
        """Return the value of an action argument: a kind that `command` names, or the implicit entity for `source`."""
        match source, command.entities:
            case "arg1", (kind, *_):
                return kind
            case "arg2", (_, kind):
                return kind
            case "arg2", (kind,):
                holder = self.world.find_holder(f"{kind}1") if fallback else None
                return holder[1] if holder else None
            case "current_player_room", _:
                return self.world.room
            case "current_room_floor", _:
                return f"{self.world.room}floor1"
        return {"player": PLAYER, "inventory": INVENTORY}[source]

    def _render_feedback(self, template: str, binding: Binding, command: commands.Command | None = None) -> str:
        def resolve_placeholder(name: str) -> str:
            if f"?{name}" in binding:
                entity = binding[f"?{name}"]
                return self.world.get_name(entity) if entity and _is_entity_id(entity) else str(entity)
            if name == "room_desc":
                return self.narrator.describe_room()
            return self._render_placeholder(name, command) if command else ""

        return render_template(template, resolve_placeholder)

    def _render_placeholder(self, placeholder: str, command: commands.Command) -> str:
        world = self.world
        entity, *other_entities = map(world.find_entity, command.entities)
        match placeholder:
            case "inventory_desc":
                return self.narrator.describe_inventory()
            case "container_content" if entity:
                return self.narrator.describe_opened_container(entity)
            case "prep" if command.preposition:
                return command.preposition
            case "prep" if entity and other_entities[0]:
                return "on" if world.has_atom("support", other_entities[0]) else "in"
            case "arg1_desc":
                if command.entities[0] == "ceiling":
                    raise EpisodeAborted("examined_ceiling")
                return self.narrator.describe_entity(entity)
            case "arg1_text":
                return world.get_objects("text", entity)[0] if entity else str(None)
        return ""

    def _append_event_feedback(self, text: str) -> str:
        return f"{text}\n" + "\n".join(iter(self._apply_next_event, None))

    def _apply_next_event(self) -> str | None:
        """Apply the first event whose precondition holds and return its feedback, or None if there is no such event."""
        for event_index, rule in enumerate(() if self._events_exhausted else self._events):
            if binding := find_event_binding(self.world, rule, {}):
                event = self.data["events"][event_index]
                self.world.apply(rule.effect, binding)
                if event["random_rooms"]:
                    self._events[event_index] = _replace_destination(rule, self._random.choice(event["random_rooms"]))
                return self._render_feedback(event["feedback"], binding)
        self._events_exhausted = True
        return None


def _is_entity_id(word: str | None) -> bool:
    """Return whether `word` is an entity id, which ends in a digit, rather than a kind."""
    return word is not None and word[-1] in digits


def _replace_destination(teleport: pddl.Rule, room: str) -> pddl.Rule:
    """Return `teleport` with `room` as the player's destination. Carried entities keep the original destination."""
    conjunction, (predicate, player, _), *other_effects = teleport.effect
    return pddl.Rule(
        teleport.parameters, teleport.precondition, (conjunction, (predicate, player, room), *other_effects)
    )
