"""Sets of threads, and checks of a stack against many threads."""
