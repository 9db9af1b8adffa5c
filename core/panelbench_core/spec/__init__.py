"""The types that plugins declare and receive."""
