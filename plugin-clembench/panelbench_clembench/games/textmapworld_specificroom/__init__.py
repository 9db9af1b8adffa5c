"""Textmapworld with a goal: a seat looks for one named room, and stops in it."""
