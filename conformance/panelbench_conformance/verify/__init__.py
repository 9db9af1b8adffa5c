"""Recomputes everything that a stored run reports from its replies."""
