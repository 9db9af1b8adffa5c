"""MatchIt: each seat sees a grid, and by asking questions they decide whether the two are the same."""

SEATS = FIRST, SECOND = "first", "second"
