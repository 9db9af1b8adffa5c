"""Scores with their variances, intervals, paired differences and power."""
