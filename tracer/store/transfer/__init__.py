"""A thread as one file, to keep or to hand to another Tracer."""
