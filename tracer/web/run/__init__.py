"""The page of one run: its tree of spans, the selected span, and the conversation."""
