"""Computes the colour feedback on a guess."""

from collections import Counter

GREEN, YELLOW, RED = "green", "yellow", "red"


def compute_colours(guess: str, target: str) -> list[str]:
    """Return each letter's colour. Each letter of `target` that is not green makes one letter yellow, from the left."""
    pairs = list(zip(guess, target, strict=True))
    unmatched = Counter(target_letter for letter, target_letter in pairs if letter != target_letter)
    colours = []
    for letter, target_letter in pairs:
        if letter == target_letter:
            colours.append(GREEN)
        else:
            colours.append(YELLOW if unmatched[letter] > 0 else RED)
            unmatched[letter] -= 1
    return colours
