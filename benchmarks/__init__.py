"""Measurements of speed and size. `make benchmark` runs them."""
