"""A fuzzer for Imagegame that draws with errors, stops early or never, and sends malformed replies."""

from random import Random

COMMANDS = ["Command: Put an X", "command: Instruction: a  b ", "COMMAND:  done it", "Command: Instruction:"]
STOP_COMMANDS = ["Command: DONE", "command :done", "Command:\n\ndone"]
INVALID_COMMANDS = ["Command:X", "Command: a\nb", "DONE", "", "Command: DONE."]


def generate_reply(case, request, random):
    if request.seat == "giver":
        stop_weight = Random(len(request.messages) > 1 and request.messages[1]["content"]).choice([0, 0.2, 0.3])
        weights = [1, stop_weight, 0.01]
        return random.choice(random.choices([COMMANDS, STOP_COMMANDS, INVALID_COMMANDS], weights)[0]) + " a" * (
            random.random() < 0.2
        )
    error_rate, is_blank = random.choice([0, 0, 0.05, 0.5]), random.random() < 0.15
    grid = list(case.data["target"])
    for offset in range(0, len(grid), 2):
        if is_blank or random.random() < error_rate:
            grid[offset] = "▢" if is_blank else random.choice("▢▢XR")
    if random.random() < 0.3:
        grid[random.choice([1, 3, 11, 25, 47])] = random.choice("\t\n\u00a0\r")
    text = "".join(grid)
    return random.choice([text.lower(), text[:-2], f"```\n{text}\n```"]) if random.random() < 0.02 else text
