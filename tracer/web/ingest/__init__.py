"""Where workers and outside programs send their recordings."""
