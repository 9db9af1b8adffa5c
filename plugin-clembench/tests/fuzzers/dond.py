"""A fuzzer for clembench's Deal or No Deal that sends messages, empty replies and malformed proposals."""

MESSAGES = ["I like these.", "", " ", "a [b\nc] d", "] [", "[", "$N$ $ITEMS$", "Proposal: 1 hat", "[Proposal:\n]"]
COUNTS = ["0", "1", "01", "9", "-1", "1.0", "one", "\u0661", "\u00b2", "\u00bd", "0" * 4300, "0" * 4301, ""]
WORD_FORMS = [
    "{}s",
    "{}es",
    "{}'s",
    "{}\u2019s",
    "'{}",
    "{}ing",
    "{}ed",
    "{}fulness",
    "{}.",
    "{}x",
    "big {}",
    "{}" + "y" * 60,
]
PROPOSAL_PREFIXES = [
    "proposal:",
    " PROPOSAL: ",
    "Proposal :",
    "Offer: ",
    "",
    "[Proposal: ",
    "Proposal:, ",
    "\rProposal:\t",
]


def generate_reply(case, request, random):
    is_proposal_due = request.messages[-1]["content"].endswith(
        (case.data["other_has_proposed"], case.data["time_is_up"])
    )
    if random.random() > (0.95 if is_proposal_due else 0.12):
        return random.choice(MESSAGES)

    def choose_rarely(unusual_values, default):
        return random.choice(unusual_values) if random.random() < 0.07 else default

    entries = []
    for index, (singular, plural, count) in enumerate(case.data["items"]):
        is_claimed = index % 2 == (request.seat == "opener")
        if is_claimed or random.random() < 0.2:
            name = random.choice([singular, plural, plural.upper()])
            name = choose_rarely(WORD_FORMS, random.choice(["{}"] * 5 + WORD_FORMS[:4])).format(name)
            amount = choose_rarely(COUNTS, random.choice([count if is_claimed else 0, random.randint(0, count)]))
            entries.append(f"{amount}{choose_rarely(['', '  ', chr(0xA0)], ' ')}{name}")
    entries = choose_rarely([[], entries + entries[:1], [*entries, ""], [*entries, "", ""]], entries)
    random.shuffle(entries)
    prefix, separator = choose_rarely(PROPOSAL_PREFIXES, "Proposal: "), choose_rarely([",", " , ", "; ", " and "], ", ")
    text = f"[{prefix}{separator.join(entries)}]"
    return choose_rarely(["Fine. ", "[sic] ", "[\n"], "") + text + choose_rarely([" Thanks.", " [more]", "]"], "")
