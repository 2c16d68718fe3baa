"""Personal data in recordings: what it is, who redacted it, where it went, and how it is masked."""
