"""The 25 words of a board, their kinds, and which are still hidden."""

from collections.abc import Mapping, Sequence

from panelbench_clembench.games.codenames import KINDS, TEAM


class Board:
    """`key` maps each kind to its words, in the clue giver's order. `words` is in the guesser's order."""

    def __init__(self, words: Sequence[str], key: Mapping[str, Sequence[str]]) -> None:
        self._key = key
        self.kind_by_word = {word: kind for kind in KINDS for word in key[kind]}
        self.hidden_words = list(words)

    def get_hidden_words(self, kind: str) -> list[str]:
        return [word for word in self._key[kind] if word in self.hidden_words]

    def reveal(self, words: Sequence[str]) -> None:
        self.hidden_words = [word for word in self.hidden_words if word not in words]

    def reveal_guesses(self, guesses: Sequence[str]) -> Sequence[str]:
        """Reveal and return `guesses` up to and including the first that is not a team word."""
        wrong_guess_positions = (
            position for position, word in enumerate(guesses, 1) if self.kind_by_word[word] != TEAM
        )
        revealed = guesses[: next(wrong_guess_positions, len(guesses))]
        self.reveal(revealed)
        return revealed
