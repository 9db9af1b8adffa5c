"""Adapts the instances of the published Adventuregame episodes to the pinned sources."""

from attrs import evolve

from panelbench_clembench.games.adventuregame import DEFINITIONS
from panelbench_clembench.games.adventuregame.declaration import INSTANCES
from panelbench_clembench.instances import parse_json

LIMITED_ACTIONS_FILE = "basic_actions_v2_invlimit.json"
FLOOR_OVERRIDES = {
    ("DAIR__qwen3.5-2b__sft-dpo-v2", f"home_deliver_three_basic_easy_invlimittwo-{game_id}"): "broomcloset1floor1"
    for game_id in (3, 7)
}
"""Upstream resolves "floor" to one room's floor, by hash order. In these episodes the driver picks another."""


def prepare_case(case, episode, monkeypatch):
    floor, atoms = FLOOR_OVERRIDES.get((episode["model"], case.id)), case.data["facts"]
    types = sorted(atoms["type"], key=lambda row: row[0] != floor)
    return evolve(case, data={**case.data, "facts": {**atoms, "type": types}})


def complete_instance(instance, read_source):
    """Return `instance` with pinned equivalents of the definition files that have no inventory limit.

    Those files are not pinned. They differ only in `take` and `put`, which some official instances define inline.
    """
    if instance["action_definitions"] == [LIMITED_ACTIONS_FILE]:
        return instance
    inline_actions = {
        action["lark"]: action
        for experiment in parse_json(read_source(INSTANCES.source))["experiments"]
        for official_instance in experiment["game_instances"]
        for action in official_instance["action_definitions"]
        if isinstance(action, dict) and action["type_name"] in ("take", "put")
    }
    actions = [
        inline_actions.get(action["lark"], action)
        for action in parse_json(read_source(DEFINITIONS[LIMITED_ACTIONS_FILE]))
    ]
    return {**instance, "action_definitions": actions, "domain_definitions": ["home_domain_invlimit.json"]}
