"""The driver of the three Wordle variants. The case data determines whether there is a clue and a critic."""

import re

from attrs import frozen

from panelbench import Case, Table
from panelbench_clembench.dialogue import Speaker
from panelbench_clembench.faults import quote_text
from panelbench_clembench.games.wordle import CRITIC, GUESSER, VOCABULARY
from panelbench_clembench.games.wordle.feedback import compute_colours
from panelbench_clembench.instances import Json

EXPLANATION, GUESS, AGREEMENT = "explanation", "guess", "agreement"
WORD_LENGTH = 5
UNKNOWN_WORD = "unknown_word"


@frozen
class Answer:
    """A parsed reply: `word` is the guess, or the critic's yes or no."""

    word: str
    explanation: str


class _Aborted(Exception):
    """Aborts the episode because the latest reply violated `rule`. `word` is the offending text."""

    def __init__(self, rule: str, word: str = "") -> None:
        self.rule, self.word = rule, word


async def play(table: Table, case: Case, seed: int) -> None:
    episode = _Episode(table, case.data)
    try:
        table.log("end", result=await episode.play())
    except _Aborted as abort:
        episode.speaker.log_fault(table, abort.rule, word=quote_text(abort.word))
        table.log("end", result="aborted")


class _Episode:
    def __init__(self, table: Table, data: Json) -> None:
        self.table, self.data = table, data
        self.guesser = self.speaker = Speaker(GUESSER)
        self.critic = Speaker(CRITIC)

    async def play(self) -> str:
        data, prompt = self.data, self.data["guesser_prompt"]
        if data["clue"] is not None:
            prompt += "\n\n" + _format_tagged_lines(clue=data["clue"])
        for _ in range(data["max_guesses"]):
            guess = await self._ask_guess(prompt)
            if data["critic_prompt"] is not None:
                guess = await self._ask_guess(await self._ask_critic(guess))
            feedback = compute_colours(guess.word, data["target"])
            self.table.log("guess", seat=GUESSER, word=guess.word)
            self.table.log("feedback", colours=feedback)
            if guess.word == data["target"]:
                return "won"
            letters = " ".join(f"{letter}<{colour}>" for letter, colour in zip(guess.word, feedback, strict=True))
            prompt = self._append_reminder(_format_tagged_lines(guess_feedback=letters))
        return "lost"

    async def _ask_guess(self, prompt: str) -> Answer:
        """Prompt the guesser for a vocabulary word. Only a five-letter word outside the vocabulary is retried."""
        retries_left = self.data["max_retries"]
        while (guess := await self._ask(self.guesser, prompt, GUESS)).word not in VOCABULARY.value:
            if len(guess.word) != WORD_LENGTH or not guess.word.isalpha():
                raise _Aborted("not_five_letters", guess.word)
            if not retries_left:
                raise _Aborted(UNKNOWN_WORD, guess.word)
            self.guesser.log_fault(self.table, UNKNOWN_WORD, word=quote_text(guess.word))
            retries_left, prompt = retries_left - 1, self._append_reminder(self.data["unknown_word"])
        return guess

    async def _ask_critic(self, proposal: Answer) -> str:
        """Send `proposal` to the critic, and return the guesser's next prompt, which contains the critic's response."""
        data = self.data
        self.table.log("proposal", seat=GUESSER, word=proposal.word)
        proposal_text = _format_tagged_lines(clue=data["clue"], explanation=proposal.explanation, guess=proposal.word)
        parts = (
            (proposal_text, data["critic_reminder"]) if self.critic.history else (data["critic_prompt"], proposal_text)
        )
        opinion = await self._ask(self.critic, "\n\n".join(parts), AGREEMENT)
        if opinion.word not in ("yes", "no"):
            raise _Aborted("not_yes_or_no", opinion.word)
        self.table.log("opinion", seat=CRITIC, agrees=opinion.word == "yes")
        return self._append_reminder(
            _format_tagged_lines(
                clue=data["clue"], guess_agreement=opinion.word, agreement_explanation=opinion.explanation
            )
        )

    async def _ask(self, speaker: Speaker, prompt: str, tag: str) -> Answer:
        self.speaker = speaker
        return _parse_answer(await speaker.ask(self.table, prompt), tag)

    def _append_reminder(self, message: str) -> str:
        return f"{message}\n\n{self.data['guesser_reminder']}"


def _format_tagged_lines(**values: str) -> str:
    return "\n".join(f"{tag}: {value}" for tag, value in values.items())


def _parse_answer(reply: str, tag: str) -> Answer:
    """Parse `reply`: the first line is the explanation, and exactly one later line must contain `tag`."""
    first_line, _, remaining_lines = reply.partition("\n")
    first_tag, colon, explanation = first_line.partition(":")
    if first_tag.lower() != EXPLANATION or not colon:
        raise _Aborted("no_explanation")
    words = re.findall(f"(?i){tag}:(.*)", remaining_lines)
    if len(words) != 1:
        raise _Aborted("several_answers" if words else "no_answer", f"{tag}:")
    return Answer(words[0].strip().lower(), explanation.strip())
