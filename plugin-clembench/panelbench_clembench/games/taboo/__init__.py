"""Taboo: one seat describes a word without using it or its related words, and the other guesses it."""

DESCRIBER, GUESSER = "describer", "guesser"
