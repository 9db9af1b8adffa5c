"""The world state of one episode, and the evaluation of PDDL conditions and effects on it."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from string import digits

from panelbench_clembench.games.adventuregame.pddl import Expression
from panelbench_clembench.instances import Json

PLAYER, INVENTORY = "player1", "inventory"

Binding = Mapping[str, str | None]
"""Maps each variable to an entity id. None is a nonexistent entity: atoms with it are true, and effects ignore it."""


class World:
    """The world state. Each entity, such as `table1`, has a kind, such as `table`.

    `atoms` maps each predicate to the argument tuples for which it is true, in insertion order.
    """

    def __init__(self, data: Json) -> None:
        self.kinds: Json = data["kinds"]
        self.types: Mapping[str, Sequence[str]] = data["types"]
        self.atoms = defaultdict[str, dict[tuple[str, ...], None]](dict)
        self.counters = Counter[tuple[str, str | None]]()
        for predicate, rows in data["facts"].items():
            self.atoms[predicate] = dict.fromkeys(map(tuple, rows))
        self._initial_kinds = {row[0]: row[1] for row in (*self.atoms["type"], *self.atoms["room"])}

    def has_atom(self, predicate: str, *arguments: str) -> bool:
        return arguments in self.atoms[predicate]

    def get_objects(self, predicate: str, subject: str) -> list[str]:
        return [row[1] for row in self.atoms[predicate] if row[0] == subject]

    def get_subjects(self, predicate: str, target: str) -> list[str]:
        return [row[0] for row in self.atoms[predicate] if row[1] == target]

    @property
    def room(self) -> str:
        return self.get_objects("at", PLAYER)[0]

    def get_kind(self, entity: str) -> str:
        return self._initial_kinds.get(entity) or entity.rstrip(digits)

    def get_name(self, entity: str) -> str:
        return str(self.kinds[self.get_kind(entity)]["name"])

    def find_entity(self, kind: str) -> str | None:
        """Return the first entity of `kind`, wherever it is located, or None."""
        if kind == INVENTORY:
            return kind
        return next(iter(self.get_subjects("type", kind) or self.get_subjects("room", kind)), None)

    def find_holder(self, entity: str) -> tuple[str, str] | None:
        """Return (preposition, holder) for the first entity that `entity` is on or in, or None."""
        return next(
            ((preposition, holder) for preposition in ("on", "in") for holder in self.get_objects(preposition, entity)),
            None,
        )

    def is_instance_of(self, entity: str, type_name: str) -> bool:
        kind = self.get_kind(entity)
        return kind == type_name or kind in self.types.get(type_name, ())

    def evaluate_condition(self, condition: Expression, binding: Binding) -> bool:
        match condition:
            case ("and", *parts):
                return all(self.evaluate_condition(part, binding) for part in parts)
            case ("or", *parts):
                return any(self.evaluate_condition(part, binding) for part in parts)
            case ("not", part):
                return not self.evaluate_condition(part, binding)
            case ("<", (counter, variable), limit):
                return self.counters[counter, binding[variable]] < int(limit)
        arguments = _bind_arguments(condition, binding)
        return arguments in self.atoms[condition[0]] or None in arguments

    def find_failed_test(self, condition: Expression, binding: Binding) -> int | None:
        """Return the index of the leaf test that makes `condition` false, in source order, or None if it is true."""
        if self.evaluate_condition(condition, binding):
            return None
        test_offset = 0
        for part in _get_operands(condition):
            if (failed_index := self.find_failed_test(part, binding)) is not None:
                return test_offset + failed_index
            test_offset += _count_tests(part)
        return test_offset

    def apply(self, effect: Expression, binding: Binding) -> None:
        """Apply `effect`. Its subeffects run in order, and each sees the changes of the previous ones."""
        match effect:
            case ("and", *parts):
                for part in parts:
                    self.apply(part, binding)
            case ("when", condition, consequent):
                if self.evaluate_condition(condition, binding):
                    self.apply(consequent, binding)
            case ("forall", (variable, "-", trait), body):
                for (entity,) in self.atoms[trait]:
                    self.apply(body, {**binding, variable: entity})
            case ("increase" | "decrease" as change, (counter, variable), amount):
                self.counters[counter, binding[variable]] += int(amount) if change == "increase" else -int(amount)
            case ("not", atom):
                self.atoms[atom[0]].pop(_bind_arguments(atom, binding), None)
            case _:
                if None not in (arguments := _bind_arguments(effect, binding)):
                    self.atoms[effect[0]][arguments] = None


def _bind_arguments(atom: Expression, binding: Binding) -> Expression:
    return tuple(map(binding.get, atom[1:], atom[1:], strict=False))


def _get_operands(condition: Expression) -> Expression:
    return condition[1:] if condition[0] in ("and", "or") else ()


def _count_tests(condition: Expression) -> int:
    return sum(map(_count_tests, _get_operands(condition))) or 1
