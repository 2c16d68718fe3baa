"""Exports a thread as a file, and imports one."""
