"""Runs compared on their shared games: standings, cross-play ratings and the regression gate."""
