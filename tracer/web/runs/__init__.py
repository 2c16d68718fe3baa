"""The list of runs, with its search and filters."""
