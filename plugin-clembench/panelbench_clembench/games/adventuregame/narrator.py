"""Describes the world state with upstream's text templates."""

import re
from collections.abc import Callable, Iterator, Sequence

from attrs import frozen

from panelbench_clembench.games.adventuregame.world import INVENTORY, PLAYER, World
from panelbench_clembench.instances import Json
from panelbench_clembench.prompts import fill_placeholders

_PLACEHOLDER = re.compile(r"\{\{ *(\w+) *\}\}")


def render_template(template: str, resolve_placeholder: Callable[[str], str]) -> str:
    """Replace each `{{ name }}` in `template` with `resolve_placeholder(name)`."""
    return _PLACEHOLDER.sub(lambda match: resolve_placeholder(match[1]), template)


@frozen
class Narrator:
    world: World
    texts: Json
    shown_states: Sequence[str]

    def format_text(self, text_name: str, *values: object) -> str:
        return fill_placeholders(self.texts[text_name], *values)

    def describe_room(self) -> str:
        world, room = self.world, self.world.room
        entities = [
            entity
            for present_entity in world.get_subjects("at", room)
            for entity in self._list_mentions(present_entity)
        ]
        sentences = [self.format_text("room", world.get_name(room))]
        if entities:
            sentences.append(self._format_enumeration(list(map(world.get_name, entities)), "one_thing", "things"))
        sentences += [sentence for entity in entities for sentence in self._describe_state_and_location(entity)]
        exits = list(map(world.get_name, world.get_objects("exit", room)))
        return " ".join(sentences) + (self._format_enumeration(exits, "one_exit", "exits") if exits else "")

    def _list_mentions(self, entity: str) -> list[str]:
        """Return `entity` once per container that holds it, open or closed, excluding the inventory.

        An entity in no container is returned once, and the player and hidden entities not at all.
        """
        if entity == PLAYER or self.world.kinds[self.world.get_kind(entity)]["hidden"]:
            return []
        containers = self.world.get_objects("in", entity)
        return [entity for container in containers if container != INVENTORY] if containers else [entity]

    def _format_enumeration(self, names: Sequence[str], singular_text_name: str, plural_text_name: str) -> str:
        *leading_names, last_name = names
        return (
            self.format_text(plural_text_name, self.format_text("comma_a").join(leading_names), last_name)
            if leading_names
            else self.format_text(singular_text_name, last_name)
        )

    def _describe_state_and_location(self, entity: str) -> Iterator[str]:
        world, name = self.world, self.world.get_name(entity)
        yield from (
            self.format_text(f"is_{state}", name) for state in ("closed", "open") if world.has_atom(state, entity)
        )
        for preposition in ("on", "in"):
            yield from (
                self.format_text(f"is_{preposition}", name, world.get_name(holder))
                for holder in world.get_objects(preposition, entity)
            )

    def _format_entity_list(self, entities: Sequence[str]) -> str:
        *leading_names, last_name = (self.format_text("a", self.world.get_name(entity)) for entity in entities)
        return ", ".join(leading_names) + self.format_text("and", last_name) if leading_names else last_name

    def describe_inventory(self) -> str:
        entities = self.world.get_subjects("in", INVENTORY)
        return (
            self.format_text("inventory", self._format_entity_list(entities))
            if entities
            else self.format_text("empty_inventory")
        )

    def describe_opened_container(self, container: str) -> str:
        name, entities = self.world.get_name(container), self.world.get_subjects("in", container)
        if not entities:
            return self.format_text("empty", name)
        return self.format_text(
            "opened_on_one" if len(entities) == 1 else "opened_on_several", name, self._format_entity_list(entities)
        )

    def describe_entity(self, entity: str | None) -> str:
        return self.format_text("this_is", "") if entity is None else " ".join(self._iter_detail_sentences(entity))

    def _iter_detail_sentences(self, entity: str) -> Iterator[str]:
        world, name = self.world, self.world.get_name(entity)
        closed = world.has_atom("closed", entity)
        yield self.format_text("this_is", name)
        if world.get_objects("text", entity):
            yield self.format_text("writing")
        if world.has_atom("openable", entity):
            yield self.format_text("openable", name, "closed" if closed else "open")
        if world.has_atom("takeable", entity):
            yield self.format_text("takeable", name)
        if world.has_atom("needs_support", entity) and (holder := world.find_holder(entity)):
            yield self.format_text("held_by", name, holder[0], world.get_name(holder[1]))
        if world.has_atom("container", entity):
            yield (
                self.format_text("contents_unseen", name) if closed else self._describe_contents("in", entity, "empty")
            )
        if world.has_atom("support", entity):
            yield self._describe_contents("on", entity, "nothing_on")
        for state in self.shown_states:
            yield from (self.format_text("state", name, state) for row in world.atoms[state] if row[0] == entity)

    def _describe_contents(self, preposition: str, holder: str, empty_text_name: str) -> str:
        name, entities = self.world.get_name(holder), self.world.get_subjects(preposition, holder)
        if len(entities) < 2:
            return (
                self.format_text(f"one_{preposition}", self._format_entity_list(entities), name)
                if entities
                else self.format_text(empty_text_name, name)
            )
        *leading_names, last_name = (self._format_entity_list([entity]) for entity in entities)
        return self.format_text(f"several_{preposition}", ", ".join(leading_names), last_name, name)
