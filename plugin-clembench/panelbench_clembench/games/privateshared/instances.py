"""Builds case data from the official instances of PrivateShared."""

from panelbench import ReadSource
from panelbench_clembench.games.privateshared import FORMS, REPROMPTS, WORDS
from panelbench_clembench.instances import Json, parse_json


def convert_instance(read_source: ReadSource, experiment: Json, instance: Json) -> Json:
    words = parse_json(read_source(WORDS))
    requests, probe_questions = (parse_json(read_source(source)) for source in FORMS[experiment["name"]])
    order = instance["request_order"]
    return {
        "prompt": instance["initial_prompt"],
        "ok": words["OK"],
        "slots": instance["slots"],
        "questions": [[slot, f"{instance['tag']}: {requests[slot][instance['requests'][slot]]}"] for slot in order],
        "probe": words["PROBE"],
        "probe_questions": probe_questions,
        "probes": [instance["probes"][str(round_number)] for round_number in range(len(order) + 1)],
        "retries": parse_json(read_source(REPROMPTS))["suffixes"],
    }
