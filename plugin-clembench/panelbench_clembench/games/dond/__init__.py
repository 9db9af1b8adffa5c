"""clembench's Deal or No Deal: two seats with secret values divide a few items between them."""

OPENER, RESPONDER = SEATS = ("opener", "responder")
