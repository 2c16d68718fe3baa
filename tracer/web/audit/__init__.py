"""The redaction audit: the queue, a thread's values, reports, reveal and erasure by value."""
