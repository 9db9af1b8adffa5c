"""Textmapworld with graph reasoning: with each move, the seat also writes down the map so far."""
