"""Schedules a run's episodes, and stores their results."""
