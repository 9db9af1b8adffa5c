"""The functions that `panelbench` exports."""
