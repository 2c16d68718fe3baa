"""Turns masked values into HTML that can run nothing and load nothing."""
