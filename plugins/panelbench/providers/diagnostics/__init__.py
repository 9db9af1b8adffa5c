"""Classification of provider errors, and checks of servers and settings."""
