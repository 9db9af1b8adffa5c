"""A fuzzer for Adventuregame that mixes solution steps with random and malformed commands.

It avoids commands whose upstream result depends on hash order; see the game's README.
"""

import re
from random import Random

from panelbench_clembench.games.adventuregame.solver import solve_instance

HASH_ORDER_DEPENDENT_KINDS = ("floor", "outhouse", "liquid")
PREPOSITIONS = ["on", "in", "from", "out of", "into", "back on", "at", "over", "with", "using", "to", "and", ""]
NOUN_PREFIXES = ["the ", "the ", "a ", "the large ", "wooden ", "my ", "up ", "to ", "back to the ", "at "]
SUFFIXES = [".", "!", " .", "..", "?", " away", ", please", "\nand then more", " 2", "'s lid"]
UNUSUAL_COMMANDS = [
    "",
    "look",
    "look around",
    "inventory",
    "go",
    "take",
    "xyzzy",
    "done now",
    "take all",
    "examine you",
]


def generate_reply(case, request, random, excluded_kinds=HASH_ORDER_DEPENDENT_KINDS):
    previous_replies = [message["content"] for message in request.messages[1::2]]
    solution_rate = Random(previous_replies[0] if previous_replies else 0).choice([0, 0.3, 0.6, 0.8])
    steps = [f"> {command}" for command in solve_instance(case.data)]
    for text in previous_replies:
        steps = steps[1:] if steps[1:] and text.startswith(steps[0]) else steps
    if random.random() < solution_rate:
        return steps[0]
    if random.random() < 0.015:
        return random.choice(["> done", ">Quit!", "> finish", "I am done.", "go north", ""])
    command = (
        random.choice(UNUSUAL_COMMANDS)
        if random.random() < 0.05
        else _generate_command(case.data, request, random, excluded_kinds, solution_rate)
    )
    # An entity that was put somewhere without being taken has two locations.
    may_have_two_locations = any(
        name in text for text in previous_replies for name in command.split()[-1:] if not text.startswith("> take")
    )
    if excluded_kinds and may_have_two_locations and re.match(_get_verb_pattern(case.data, "TAKE"), command):
        command += " from table"
    command += random.choice(SUFFIXES) if random.random() < 0.08 else ""
    return random.choice(["> "] * 8 + [">", ">\t "]) + random.choice([str] * 8 + [str.upper, str.title])(command)


def _get_verb_pattern(data, action):
    return "|".join(re.findall(r'"(\w+)"', "".join(re.findall(rf"{action}\.1:.*", data["grammar"])))) or "$"


def _generate_command(data, request, random, excluded_kinds, solution_rate):
    names = [definition["name"] for kind, definition in data["kinds"].items() if kind not in excluded_kinds]
    recent_prompts_text = " ".join(message["content"] for message in request.messages[-7::2])
    recent_names = [name for name in names if name in recent_prompts_text] or names

    def generate_noun_phrase():
        prefix = random.choice(NOUN_PREFIXES) if random.random() < 0.2 else ""
        return prefix + random.choice(
            random.choice([recent_names, recent_names, recent_names, recent_names, names, [*names[:3], "inventory"]])
        )

    actions = [
        definition
        for definition in data["actions"]
        if definition["name"] != "done" and (definition["name"] != "go" or solution_rate < 0.5)
    ]
    action = random.choice(
        actions + [definition for definition in actions if definition["name"] in ("go", "take", "put")] * 2
    )
    command = f"{random.choice(_get_verb_pattern(data, action['name'].upper()).split('|'))} {generate_noun_phrase()}"
    has_second_argument = any("arg2" in sources for sources in action["arguments"].values())
    if random.random() < (0.4 if action["name"] == "take" else 0.9 if has_second_argument else 0.04):
        command += f" {random.choice(PREPOSITIONS[:3] * 3 + PREPOSITIONS)} {generate_noun_phrase()}"
    return command
