"""A fuzzer for Hot Air Balloon that sends valid and invalid responses to proposals, and malformed replies."""

import re

UNUSUAL_SETS = [
    *("{}", "{'Z99'}", "{1}", "{'a': 1}", "{A43}", "{[1]}", "{'A43',}", "{'A' '43'}", "{'\\q'}", "{(1, 2), None}"),
    *("{'A43'", "{{'A43'}}", "{'A43',\n'A67'}", '{"A43"}', "{'\\x4143'}", "{#}", "{'}'}", "{...}", "{set()}"),
]
UNUSUAL_TEXTS = [
    "{}",
    "{a {b} c}",
    "{a {b {c}} d}",
    "{'a\nb'}",
    "{a",
    "{a}}",
    "{ARGUMENT: {b}}",
    "{AGREE: {x AGREE:\n{1}}",
]
FRAGMENTS = ["Hello", "{", "}", "\n", "AGREE: {", "REFUSE:", "ARGUMENT: ", "STRATEGIC REASONING: {x}", "PROPOSAL: {1}"]


def generate_reply(case, request, random):
    # A seat's first reply selects its profile, so that some episodes stall and some reach the reply limit.
    profile = sum(map(ord, request.messages[1]["content"])) % 5 if len(request.messages) > 1 else 0
    corruption_rate = [0.04, 0.04, 0.12, 0.01, 0][profile]
    prompt_text = "\n".join(message["content"] for message in request.messages[::2]).rpartition("Rules:")[2]
    offered_sets = re.findall(r"PROPOSAL:\s*(\{[^{}]*\})", prompt_text)[-3:]

    def choose_rarely(unusual_values, default):
        return random.choice(unusual_values) if random.random() < corruption_rate else default

    def generate_set_section(tag):
        items = repr(random.sample(sorted(case.data["weights"]), random.choice([1, 2, 5, 9])))
        random_set = f"{{{items[1:-1]}}}"
        set_literal = (
            random.choice(offered_sets) if offered_sets and tag != "PROPOSAL" and random.random() < 0.85 else random_set
        )
        return f"{tag}:{choose_rarely(['', chr(10), '  '], ' ')}{choose_rarely(UNUSUAL_SETS, set_literal)}"

    def generate_text_section(tag):
        nested_sections = [f"{{{generate_set_section(random.choice(['PROPOSAL', 'AGREE', 'REFUSE']))}}}"] * 6
        return f"{tag}: " + choose_rarely(UNUSUAL_TEXTS + nested_sections, f"{{'thought {random.randrange(100)}'}}")

    tag_sequences = [["PROPOSAL"]] * 6 + [
        [],
        ["PROPOSAL"] * 2,
        ["REFUSE", "PROPOSAL"],
        ["REFUSE"],
        ["AGREE"],
        ["AGREE"],
    ]
    tag_sequences += [["AGREE"] * 2, ["REFUSE"] * 2, ["REFUSE", "AGREE"], ["PROPOSAL", "AGREE"]]
    tags = random.choice([[]] * 12 + [["AGREE"]] if profile >= 3 else tag_sequences)
    parts = [
        *map(generate_set_section, tags),
        choose_rarely(["", generate_text_section("ARGUMENT") * 2], generate_text_section("ARGUMENT")),
        choose_rarely(FRAGMENTS, ""),
    ]
    random.shuffle(parts)
    if choose_rarely([True], False) != case.data["with_reasoning"]:
        parts.insert(choose_rarely([1], 0), generate_text_section("STRATEGIC REASONING"))
    return choose_rarely(["STRATEGIC REASONING: {ARGUMENT: {hidden}}"], random.choice(["\n", " ", ""]).join(parts))
