"""Keeps recordings: encrypted on the way in, masked on the way out."""
