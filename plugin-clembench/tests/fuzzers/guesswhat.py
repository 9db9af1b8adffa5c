"""A fuzzer for Guess What that sends valid and invalid questions, guesses and answers."""

VALID_QUESTIONS = [
    " Is it alive?",
    "Is it big",
    " ",
    "?",
    "\nIs it red\nor blue ?",
    " GUESS: is it {target}?",
    " Is {it} '{target}'?",
    " Does it start with the letter a?",
    " Does {it} have more than 5 letters?",
    " So is {it} a noun?",
    " Is {it} a noun",
    " question: is it $N$?",
]
INVALID_QUESTIONS = [
    " Is it big? Or small?",
    " Is it big? Say so.",
    " Is it big??",
    " Is it big QUESTION: or small?",
    " Well, DOES {it} start with the letter a?",
    " Does {it} have the letter   b?",
    " Is the third letter of {it} e?",
    " Does {it} contain exactly \u0663 letters?",
    " Does {it} have less than two syllables?",
    " Is {it} an\nadjective ?",
    " Is {it} '{target}\x01?",
    " Does {it} contain the letter a, and does {it} have exactly 2 syllables?",
]
GUESSES = [
    " {}",
    " {}",
    "{}.",
    " **{}**",
    "\n'{}'",
    " {} .",
    " the {}",
    " {}s",
    " {}\n{}",
    "",
    " GUESS:{}",
    " {}\u3002",
]
INVALID_ANSWERS = ["ANSWER: yes.", "ANSWER: NO", "ANSWER:yes", "yes", "ANSWER: Yes!", "ANSWER: no\nANSWER: no"]


def generate_reply(case, request, random):
    data = case.data
    if request.seat == "answerer":
        return random.choice(INVALID_ANSWERS if random.random() < 0.04 else data["answers"])
    if random.random() < (0.08 if len(request.messages) < 8 else 0.3):
        word = random.choice([data["target"]] * 3 + [random.choice(data["candidates"])])
        return "GUESS:" + random.choice(GUESSES).replace("{}", random.choice([word, word.upper(), word.lower()]))
    tag = "QUESTION:" if random.random() < 0.98 else random.choice(["Question:", "QUESTION", "guess:", ""])
    question = random.choice(INVALID_QUESTIONS if random.random() < 0.06 else VALID_QUESTIONS)
    return tag + question.format(it="the target word", target=data["target"])
