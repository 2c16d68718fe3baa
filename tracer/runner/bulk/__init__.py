"""Replays in numbers: sets of threads, checks of a stack against them, and what matters."""
