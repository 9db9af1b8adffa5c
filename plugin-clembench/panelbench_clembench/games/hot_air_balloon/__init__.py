"""Hot Air Balloon: two seats with secret values agree on which items to keep within a weight limit."""

OPENER, RESPONDER = SEATS = ("opener", "responder")
MAX_REPLIES = 100
"""Upstream has no reply limit, so an episode in which both players keep proposing would never end."""

MAX_RETRIES = 2
