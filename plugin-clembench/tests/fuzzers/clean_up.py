"""A fuzzer for Clean Up that mixes valid play with every kind of invalid command."""

from panelbench_clembench.games.clean_up.players import build_reference_reply

MESSAGES = ["hello", "finished?", "finished!", "finished? finished!", "Finished!", "$x ${y} $$", "a\rb", "MOVE: it"]
FRAGMENTS = ["SAY: ", "SAY:", "MOVE: ", "say: ", "\n", " ", "`", "```", ",", ", (1, 1)", ", (2,", "3)", "C", "ok", "."]


def generate_reply(case, request, random):
    # A seat's first reply selects its error rates, so that some episodes are long and some exceed the penalty limit.
    rate_index = sum(map(ord, request.messages[1]["content"])) % 4 if len(request.messages) > 1 else 0
    if random.random() < [0.3, 0.6, 0.9, 0][rate_index]:
        return build_reference_reply(request)
    text = _generate_command(case, random)
    if random.random() < [0.4, 0.1, 0.1, 0.02][rate_index]:
        offset, fragments = random.choice([0, len(text), random.randrange(len(text))]), random.choices(FRAGMENTS, k=2)
        prefix, suffix = text[:offset], text[offset:]
        return random.choice(
            [
                prefix + fragments[0] + suffix,
                prefix + "".join(fragments) + suffix,
                fragments[0] + text + fragments[1],
                text + random.choice(["\n", " "]) + _generate_command(case, random),
                "".join(random.choices(FRAGMENTS, k=5)),
                prefix,
            ]
        )
    return text


def _generate_command(case, random):
    if random.random() < 0.6:
        return f"SAY: {random.choice(MESSAGES + [f'plan {number}' for number in range(30)])}"
    name = random.choice([*case.data["objects"]["opener"]] * 5 + ["Z", "c", "'C'", " C", "C\nL", "MOVE: "])
    x, y = random.choices([*range(1, 8)] * 8 + [0, 8, 9, 10**30, "03", "\u0663", "-1", "\u00b2"], k=2)
    if random.random() < 0.005:
        x = random.choice("09") * random.choice([4300, 4301])
    return f"MOVE: {name}, ({x},{random.choice([' '] * 8 + ['', '  '])}{y})"
