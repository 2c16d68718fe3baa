"""The `tracer` command. All but `serve` are clients of the API, and import no Django."""
