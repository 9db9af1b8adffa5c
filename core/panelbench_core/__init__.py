"""Hook specs, their types, the runner and the run store. Users import `panelbench` instead."""
