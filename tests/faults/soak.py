"""Keeps a deployment busy while killing its parts at random, then checks every run.

    .venv/bin/python -m tests.faults.soak [--minutes 10] [--team] [--seed 1]

It exits with 1 if any run executed twice, stayed unfinished, or lost or doubled a span.
"""

import argparse
import contextlib
import itertools
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil

from tests.support.server import TEST_AGENTS, Server
from tests.support.tallies import WHOLE_RUN, Tally
from tests.support.team import Team

SENDERS = 3
SECONDS_BETWEEN_KILLS = (10, 30)


def keep_sending(deployment, stop):
    """Send one message after another. Return every run that the server acknowledged."""
    runs = []
    while not stop.is_set():
        try:
            runs.append(Tally(deployment).send())
        except (httpx.TransportError, AssertionError):
            time.sleep(0.5)
            continue
        deadline = time.monotonic() + 5
        while runs[-1].counted() != WHOLE_RUN and time.monotonic() < deadline:
            time.sleep(0.05)
    return runs


def memory_mb(deployment):
    """Of the processes that last. Those of single runs come and go, and would drown a trend."""
    total = 0
    for process in deployment.family():
        with contextlib.suppress(psutil.NoSuchProcess):
            if time.time() - process.create_time() > 5:
                total += process.memory_info().rss
    return total // 10**6


def keep_killing(deployment, seconds, chance):
    """Kill for the first half. The second is left alone, since a restart would hide a leak."""
    kills = Counter()
    parts = itertools.cycle(chance.sample(["web", "worker", "everything"], 3))
    halfway = time.monotonic() + seconds / 2
    while time.monotonic() + (pause := chance.uniform(*SECONDS_BETWEEN_KILLS)) < halfway:
        time.sleep(pause)
        part = next(parts)
        deployment.crash(part)
        kills[part] += 1
    print("Kills:", dict(kills))
    time.sleep(max(0, halfway - time.monotonic()))
    samples = []
    for _ in range(10):
        time.sleep(seconds / 20)
        samples.append(memory_mb(deployment))
    print("Memory through the second half, MB (sum of RSS):", samples)


def verdict(run):
    try:
        if run.status() == "abandoned":
            # Spans that were never acknowledged died with the worker. None may be doubled.
            assert run.counted() <= WHOLE_RUN
            assert run.recorded() <= WHOLE_RUN
            return "abandoned"
        run.assert_whole()
    except (AssertionError, TimeoutError):
        print(f"Wrong: {run.thread} counted {run.counted()}, recorded {run.recorded()}")
        return "wrong"
    except httpx.HTTPStatusError as error:
        if error.response.status_code != 429:
            raise
        time.sleep(2)  # Checking thousands of runs meets the limit on requests.
        return verdict(run)
    return "whole"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--team", action="store_true", help="use PostgreSQL and Redis")
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        embedded = Server(folder, "--agents", TEST_AGENTS, "--no-reload")
        deployment = stack.enter_context(Team(folder) if options.team else embedded)
        stop = threading.Event()
        with ThreadPoolExecutor(SENDERS) as pool:
            senders = [pool.submit(keep_sending, deployment, stop) for _ in range(SENDERS)]
            try:
                keep_killing(deployment, options.minutes * 60, random.Random(options.seed))
            finally:
                stop.set()
        verdicts = Counter(verdict(run) for sender in senders for run in sender.result())
    print("Runs:", dict(verdicts))
    return 1 if verdicts["wrong"] or not verdicts["whole"] else 0


if __name__ == "__main__":
    sys.exit(main())
