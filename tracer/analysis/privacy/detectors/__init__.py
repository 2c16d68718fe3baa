"""Finds personal data and credentials in text. Each module has one family of detectors."""
