"""Assertions on a stack of your own, in pytest, with no server."""
