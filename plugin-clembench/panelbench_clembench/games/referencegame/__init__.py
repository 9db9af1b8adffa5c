"""Referencegame: one seat describes one of three grids, and the other picks it from the same three."""

GIVER, FOLLOWER = "giver", "follower"
