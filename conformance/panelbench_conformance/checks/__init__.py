"""The conformance checks. Each returns a summary, or raises `ConformanceError` or `CheckSkipped`."""
