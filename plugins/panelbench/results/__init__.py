"""Reading stored runs: reports, comparisons and exports. None of it needs a benchmark's plugin."""
