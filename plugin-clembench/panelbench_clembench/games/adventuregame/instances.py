"""Builds case data from the official instances of Adventuregame and the definition files that they reference."""

from collections.abc import Collection, Iterator, Sequence

from panelbench import ReadSource
from panelbench_clembench.games.adventuregame import DEFINITIONS, GRAMMAR, pddl
from panelbench_clembench.games.adventuregame.world import INVENTORY
from panelbench_clembench.instances import Json, parse_json
from panelbench_clembench.prompts import load_prompt_texts

_TEXT_LOCATIONS = {
    "room": "1154:24",
    "comma_a": "1162:25",
    "things": "1167:35",
    "one_thing": "1170:35",
    "is_closed": "1177:54",
    "is_open": "1179:54",
    "is_in": "1182:24",
    "is_on": "1185:24",
    "one_exit": "1195:24",
    "exits": "1197:25",
    "empty_inventory": "1225:23",
    "a": "1228:22",
    "and": "1232:23",
    "inventory": "1233:19",
    "empty": "1250:27",
    "opened_on_one": "1254:27",
    "opened_on_several": "1259:27",
    "this_is": "1281:27",
    "writing": "1289:44",
    "openable": "1299:36",
    "takeable": "1306:36",
    "held_by": "1330:45",
    "contents_unseen": "1350:49",
    "one_in": "1355:53",
    "several_in": "1357:53",
    "nothing_on": "1379:47",
    "one_on": "1381:47",
    "several_on": "1383:47",
    "state": "1394:45",
    "not_understood": "1501:26",
    "unknown_verb": "1516:30",
    "unknown_name": "1534:30",
    "take_room": "1545:44",
    "put_room": "1547:44",
    "open_room": "1549:44",
    "close_room": "1551:44",
    "already_carried": "1571:42",
    "take_from_inventory": "1573:34",
    "other_room": "1583:38",
    "impossible": "2315:35",
}
_HOME_STATES = ("open", "closed", "in", "on")


def convert_instance(read_source: ReadSource, experiment: Json, instance: Json) -> Json:
    def load_definitions(subject: str) -> dict[str, Json]:
        """Return the definitions of `subject` by type name. Each entry is an inline definition or a file name."""
        entries = instance.get(f"{subject}_definitions", ())
        files = (
            parse_json(read_source(DEFINITIONS[entry])) if isinstance(entry, str) else [entry] for entry in entries
        )
        return {definition["type_name"]: definition for file in files for definition in file}

    entity_definitions, actions = load_definitions("entity"), load_definitions("action")
    [domain] = instance["domain_definitions"]
    types, states = _parse_domain(
        parse_json(read_source(DEFINITIONS[domain])) if isinstance(domain, str) else domain, entity_definitions
    )
    initial_state = _build_initial_state(instance["initial_state"], entity_definitions)
    return {
        "prompt": instance["prompt"],
        "with_plans": instance["variant"] == "plan",
        "max_turns": instance["max_turns"],
        "optimal_turns": instance["optimal_turns"],
        "goals": [_parse_fact(goal) for goal in dict.fromkeys(instance["goal_state"])],
        "kinds": {
            kind: {"name": definition["repr_str"], "hidden": "hidden" in definition}
            for kind, definition in (entity_definitions | load_definitions("room")).items()
        },
        "types": types,
        "shown_states": sorted(set(states) - {"at"}, reverse=True),
        "facts": initial_state,
        "grammar": _build_grammar(parse_json(read_source(GRAMMAR)), actions, entity_definitions),
        "actions": [_convert_action(action) for action in actions.values()],
        "events": [_convert_event(event, initial_state) for event in load_definitions("event").values()],
        "texts": load_prompt_texts(read_source, "adventuregame/if_wrapper.py", **_TEXT_LOCATIONS),
    }


def _parse_domain(domain: Json, entity_definitions: Json) -> tuple[Json, Sequence[str]]:
    """Return (the entity kinds of each type or trait, the names of the mutable states)."""
    if "pddl_domain" in domain:
        types, states = pddl.parse_domain_types(domain["pddl_domain"]), domain.get("mutable_states", _HOME_STATES)
    else:
        types = {name: list(kinds) for name, kinds in domain["types"].items()}
        states = [predicate["predicate_id"] for predicate in domain["predicates"]]
    for kind, definition in entity_definitions.items():
        for trait in definition["traits"]:
            types.setdefault(trait, []).append(kind)
    return {name: list(dict.fromkeys(kinds)) for name, kinds in types.items()}, states


def _parse_fact(text: str) -> list[str]:
    predicate, _, arguments = text.removesuffix(")").partition("(")
    return [predicate, *arguments.split(",", 1)]


def _build_initial_state(declared_atoms: Sequence[str], entity_definitions: Json) -> Json:
    """Return the initial facts, including the implied ones, as a mapping from predicate to argument lists."""
    atoms = dict.fromkeys(tuple(_parse_fact(text)) for text in declared_atoms)
    atoms |= dict.fromkeys(_iter_implied_atoms(list(atoms), entity_definitions))
    atoms |= dict.fromkeys(("accessible", entity) for entity in _iter_accessible_entities(atoms))
    rows: dict[str, list[list[str]]] = {}
    for predicate, *arguments in atoms:
        rows.setdefault(predicate, []).append(arguments)
    return rows


def _iter_implied_atoms(atoms: Sequence[tuple[str, ...]], entity_definitions: Json) -> Iterator[tuple[str, ...]]:
    for atom in atoms:
        match atom:
            case ("type", entity, kind):
                yield from ((trait, entity) for trait in entity_definitions[kind]["traits"])
            case ("room", room, _):
                yield "type", f"{room}floor1", "floor"
                yield "at", f"{room}floor1", room


def _iter_accessible_entities(atoms: Collection[tuple[str, ...]]) -> Iterator[str]:
    yield INVENTORY
    for atom in atoms:
        match atom:
            case ("in", entity, holder) if holder == INVENTORY or ("open", holder) in atoms:
                yield entity
            case ("on", entity, holder) if ("support", holder) in atoms:
                yield entity
            case ("type", entity, kind) if ("needs_support", entity) not in atoms and kind not in ("floor", "player"):
                yield entity


def _build_grammar(core_grammar: Json, actions: Json, entity_definitions: Json) -> str:
    adjectives = sorted(
        {
            f'"{adjective}"'
            for definition in entity_definitions.values()
            for adjective in definition.get("possible_adjs", ())
        }
    )
    rules = [action["lark"] for action in actions.values()]
    return "\n".join([*rules, f"ADJ.1: ({' | '.join(adjectives)}) WS", core_grammar["grammar_foot"]])


def _convert_action(action: Json) -> Json:
    arguments, failures = action["pddl_parameter_mapping"], action["failure_feedback"]
    return {
        "name": action["type_name"],
        "pddl": " ".join(action["pddl"].split()),
        "arguments": arguments,
        "wrong_types": dict(zip(arguments, failures["parameters"], strict=False)),
        "failed_tests": failures["precondition"],
        "success": action["success_feedback"],
    }


def _convert_event(event: Json, initial_state: Json) -> Json:
    randomization = event.get("randomize")
    return {
        "pddl": " ".join(event["pddl"].split()),
        "feedback": event["event_feedback"],
        "random_rooms": [room for room, _ in initial_state["room"] if room not in randomization["not_replacer"]]
        if randomization
        else [],
    }
