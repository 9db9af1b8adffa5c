"""Wordle with a clue, and a critic who comments on each guess. The rules are in the package `wordle`."""
