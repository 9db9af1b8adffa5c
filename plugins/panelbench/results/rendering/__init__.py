"""Reports and comparisons as terminal text, tables and plots."""
