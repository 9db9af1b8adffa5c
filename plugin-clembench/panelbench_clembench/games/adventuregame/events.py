"""Finds a variable binding that satisfies an event's precondition, by backtracking with constraint propagation."""

from collections.abc import Sequence

from panelbench_clembench.games.adventuregame.pddl import Rule
from panelbench_clembench.games.adventuregame.world import World


def find_event_binding(world: World, event: Rule, binding: dict[str, str]) -> dict[str, str] | None:
    """Return a completion of `binding` that satisfies the precondition of `event`, or None.

    The variable with the fewest candidate values is bound first.
    """
    unbound = [variable for variable in event.parameters if variable not in binding]
    if not unbound:
        return binding if world.evaluate_condition(event.precondition, binding) else None
    candidates = {}
    for variable in unbound:
        if (values := _find_candidate_values(world, event, variable, binding)) is not None:
            if not values:
                return None
            candidates[variable] = values
    variable = min(candidates, key=lambda name: len(candidates[name]), default=unbound[0])
    existing_entities = [row[0] for predicate in ("type", "room") for row in world.atoms[predicate]]
    for value in candidates.get(variable, existing_entities):
        is_valid = world.is_instance_of(value, event.parameters[variable]) and value in existing_entities
        if is_valid and (complete_binding := find_event_binding(world, event, {**binding, variable: value})):
            return complete_binding
    return None


def _find_candidate_values(world: World, event: Rule, variable: str, binding: dict[str, str]) -> Sequence[str] | None:
    """Return the values of `variable` allowed by the first binary precondition whose other term is known, or None."""
    for predicate, *terms in event.precondition[1:]:
        if len(terms) == 2 and variable in terms:
            is_subject = terms[0] == variable
            other_term = terms[1] if is_subject else terms[0]
            if other_term in binding or other_term not in event.parameters:
                return (world.get_subjects if is_subject else world.get_objects)(
                    predicate, binding.get(other_term, other_term)
                )
    return None
