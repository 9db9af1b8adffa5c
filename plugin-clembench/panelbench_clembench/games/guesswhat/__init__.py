"""Guess What: one seat finds the other's word among eight, with questions that are answered yes or no."""

GUESSER, ANSWERER = "guesser", "answerer"
