"""A fuzzer for the Wordle variants that sends valid guesses, unknown words and malformed replies."""

import zlib

from panelbench_clembench.games.wordle import VOCABULARY

WORDS = ["eerie", "level", "mamma", "raise", "sweet", "onion", "kayak"]
UNKNOWN_WORDS = ["zzzzz", "pathy", "caf\u00e9s", "\u4f60\u597d\u4f60\u597d\u5417"]
EXPLANATIONS = ["explanation: why not", "Explanation:", "EXPLANATION:my guess: apple ", "explanation: {0}: $x\r\nmore"]
UNUSUAL_LINES = ["{tag}{word}", "my {tag}\t{word} ", "\n{tag} {word}\nthat is all", "{tag} {word}\r\n."]
MALFORMED_TEMPLATES = [
    "{tag} {word}",
    "explanation\n{tag} {word}",
    "explanation : x\n{tag} {word}",
    "explanat\u0130on: x\n{tag} {word}",
    "explanation: x {tag} {word}",
    "explanation: x\n{tag} {word}\n{tag} {word}",
    "explanation: x\n{tag} {tag} {word}",
    "explanation: x\n{tag}\n{word}",
    "explanation: x\n{tag} {word}.",
    "explanation: x\n{tag} {word}s",
    "explanation: x\n{tag} ab de",
    "explanation: x\n{tag} 12345",
]


def generate_reply(case, request, random):
    """The first reply selects the rate of unknown words, so that some episodes exceed the retry limit."""
    first_reply = request.messages[1]["content"] if len(request.messages) > 1 else ""
    unknown_rate = [0, 0.2, 0.5, 0.8][zlib.crc32(first_reply.encode(errors="replace")) % 4]
    if request.seat == "critic":
        tag, word = "agreement:", random.choice(["yes", "no"] * 20 + ["maybe"])
    elif random.random() < unknown_rate:
        tag, word = "guess:", random.choice(UNKNOWN_WORDS)
    else:
        target = case.data["target"]
        similar_words = [word for word in VOCABULARY.value if word[0] == target[2] and word[3] == target[3]] or WORDS
        previous_words = [
            word for word in WORDS if any(word in message["content"] for message in request.messages[-2:-1])
        ]
        tag, word = (
            "guess:",
            random.choice([target, random.choice(similar_words), *random.sample(WORDS, 4), *previous_words * 4]),
        )

    tag = random.choice([tag, tag, tag.upper(), tag.replace("s", "\u017f")])
    word = random.choice([word, word, word.upper(), word.replace("k", "\u212a")])
    if random.random() < 0.04:
        return random.choice(MALFORMED_TEMPLATES).format(tag=tag, word=word)
    line = random.choice(["{tag} {word}"] * 3 + UNUSUAL_LINES).format(tag=tag, word=word)
    return f"{random.choice(EXPLANATIONS)} {random.randrange(100)}\n{line}"
