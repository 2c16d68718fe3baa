"""Pages, the API and sockets. Each package here is one feature."""
