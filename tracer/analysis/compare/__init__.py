"""Compares two threads. Results hold names, numbers and span ids, and never a payload."""
