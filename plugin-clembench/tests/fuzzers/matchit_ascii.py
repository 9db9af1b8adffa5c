"""A fuzzer for MatchIt that usually sends the requested tag, and decides at random."""

import re

TEXTS = [" A cross.", "", "\nOn the next line.", " Abort", " DECISION: same grid", "  $GRID$\n\nQUESTION: and?"]
DECISIONS = [" same grid", " different grids", " Same Grid.", " different grids..\n."]
INVALID_DECISIONS = ["  same grid", " same grid .", " different grid", "\nsame grid", " same grid!", ""]


def generate_reply(case, request, random):
    tag = re.findall(r'"([A-Z]+:)', request.messages[-1]["content"])[-1]
    text = random.choice(DECISIONS * 6 + INVALID_DECISIONS if tag == "DECISION:" else TEXTS)
    if random.random() < 0.02:
        return random.choice(["", tag.lower() + text, f"{tag}x", f"{tag}\t{text}", f"ANSWER:{text}", "Abort"])
    return tag + text
