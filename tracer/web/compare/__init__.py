"""Two threads or runs, side by side."""
