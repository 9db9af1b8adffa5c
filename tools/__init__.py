"""Programs that the tests and the benchmarks share."""
