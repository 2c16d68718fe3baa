"""Runs and replays agents. The modules here queue the work, and `worker` does it."""
