"""Builds case data from the official instances of Textmapworld with graph reasoning."""

from panelbench import ReadSource
from panelbench_clembench.games.textmapworld import instances as base_instances
from panelbench_clembench.instances import Json


def convert_instance(read_source: ReadSource, experiment: Json, instance: Json) -> Json:
    return {
        **base_instances.convert_instance(read_source, experiment, instance),
        "reply_pattern": instance["Response_Construction"],
    }
