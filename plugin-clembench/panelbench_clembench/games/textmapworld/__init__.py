"""Textmapworld: a seat explores a map of rooms, and stops when it believes that it has visited them all."""

GUESSER, DESCRIBER = "guesser", "describer"
MAX_REPLIES = 20
