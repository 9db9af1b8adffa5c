"""Imagegame: one seat sees a grid of letters, and tells the other how to draw it."""

GIVER, FOLLOWER = "giver", "follower"
