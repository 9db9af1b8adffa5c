"""A static site of runs, which opens from disk."""
