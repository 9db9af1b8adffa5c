"""Plays panels with the benchmark's original (upstream) code, from the user's checkout."""
