"""What a recording is: typed events, the content they refer to, and their codec."""
