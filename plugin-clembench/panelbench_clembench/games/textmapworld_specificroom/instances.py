"""Builds case data from the official instances: ten maps, each with three goal rooms."""

from panelbench import ReadSource
from panelbench_clembench.dialogue import fill_template
from panelbench_clembench.games.textmapworld import instances as base_instances
from panelbench_clembench.instances import Json


def convert_instance(read_source: ReadSource, experiment: Json, instance: Json) -> Json:
    goal = instance["Specific_Room"]
    return {
        **base_instances.convert_instance(read_source, experiment, instance),
        "prompt": fill_template(instance["Prompt"], GOAL=goal),
        "goal": goal,
    }
