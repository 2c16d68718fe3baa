"""Signing in, permissions, people, tokens and the access log."""
