"""`tracer serve`: the embedded deployment and its supervisor."""
