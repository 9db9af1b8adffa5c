"""Each vendor's address, credentials and deviations from its format."""
