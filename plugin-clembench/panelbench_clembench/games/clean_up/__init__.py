"""Clean Up: two seats move objects on private boards until the boards match."""

OPENER, RESPONDER = SEATS = ("opener", "responder")

MAX_PENALTIES = 16
