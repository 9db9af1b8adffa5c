"""Wordle in which the guesser also gets a crossword clue. The rules are in the package `wordle`."""
