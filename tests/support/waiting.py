"""Waiting for a condition, and other small things that tests of real processes need."""

import socket
import time

PATIENCE_SECONDS = 180


def until(condition, what="the condition", seconds=PATIENCE_SECONDS):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + seconds
    pause = 0.02
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {seconds} s for {what}.")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.3)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
