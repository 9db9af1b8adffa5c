"""A fuzzer for Codenames that sends valid and invalid clues and guesses, with varied padding and separators."""

import re

PADDINGS = ["{}"] * 12 + ["<{}>", "'{}'", '"{}".', " {} "]
SEPARATORS = [", "] * 4 + [",", " , ", ",  "]
CLUES = ["thing", "x-ray", "", "42", "7up", "$board", "{0}", "\u0130", "a\tb", "fox\r", "TARGETS:", "s"]
BOARD_WORD_CLUES = ["{}", "{}s", "{}es", "{}1", "3{}", "{}ing", "{}, 2", "{},2", "{} 2", "two {}", "{}, x", "{}'s"]
MALFORMED_TEMPLATES = ["{0},, x", "{0}\n{0}", "{0}\nThat is all.", "Well. {0}", "{0},", "{0}, nonesuch", "{0};"]


def format_word_list(words, random):
    recased_words = (random.choice([word, word, word.upper(), word.title()]) for word in words)
    return random.choice(SEPARATORS).join(random.choice(PADDINGS).format(word) for word in recased_words)


def generate_reply(case, request, random):
    data, prompt = case.data, request.messages[-1]["content"]
    board_text = " ".join(prompt.split("\n")[-4 if request.seat == "clue_giver" else -1 :])
    hidden_words = [word for word in data["words"] if re.search(rf"(^|[:,] ){word}\b", board_text)]
    team_words = [word for word in hidden_words if word in data["key"]["team"]]
    limit_match = re.search(r"up to (\d+) words", prompt)
    max_guesses = int(limit_match[1]) + (random.random() < 0.03) if limit_match else 6

    words = random.sample(team_words, min(len(team_words), random.choice([1, 2, 3, 6])))
    if random.random() < 0.4:
        words.insert(
            random.randrange(len(words) + 1), random.choice([word for word in hidden_words if word not in team_words])
        )
    if random.random() < 0.03:
        words.insert(0, random.choice([*data["words"], *words * 4]))
    if request.seat == "guesser":
        clue = re.search(r"the word '(\w+)'\.", prompt)
        text = "GUESS: " + format_word_list(
            [clue[1]] if clue and clue[1] in hidden_words else words[:max_guesses], random
        )
    else:
        board_word = random.choice(data["words"])
        board_word_clues = [
            random.choice(BOARD_WORD_CLUES).format(board_word),
            random.choice(data["forms"][board_word]),
            board_word[:-1],
            f"{board_word}0",
        ]
        clue = random.choice(board_word_clues if random.random() < 0.1 else CLUES)
        lines = [f"CLUE: {random.choice(PADDINGS).format(clue)}", f"TARGETS: {format_word_list(words, random)}"]
        text = "\n".join(random.sample(lines, 2))
    if random.random() < 0.02:
        return random.choice([text.lower(), text.replace(": ", ":"), random.choice(MALFORMED_TEMPLATES).format(text)])
    return text
