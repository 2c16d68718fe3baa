"""Runs inside the agent's process. It never fails, stalls or changes the agent."""
