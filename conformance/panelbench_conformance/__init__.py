"""Offline checks of plugins and of stored runs."""
