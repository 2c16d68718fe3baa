"""Tells open pages that something changed. A page then reads the change itself."""
