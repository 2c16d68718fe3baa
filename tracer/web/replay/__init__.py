"""Replays one thread: with an edited stack, or with each small change to its own."""
