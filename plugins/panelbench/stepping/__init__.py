"""Plays games one request at a time, for training loops."""
