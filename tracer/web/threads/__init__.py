"""Threads, runs and spans in the API."""
