"""Plays, journals and serializes one episode."""
