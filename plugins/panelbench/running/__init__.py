"""Parses a run's options, resolves its policies and builds its plan."""
