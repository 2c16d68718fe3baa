"""Runs of the `tally` agent, checked against the counts that it keeps itself."""

import itertools
import json
from collections import Counter
from pathlib import Path

from tests.support.waiting import PATIENCE_SECONDS, until

WHOLE_RUN = Counter(before_agent=1, wrap_model_call=2, model=2, tool=1, after_agent=1)
UP_TO_THE_TOOL = Counter(before_agent=1, wrap_model_call=1, model=1, tool=1)
_numbers = itertools.count(1)


class Tally:
    """One run. With `held`, it stays inside its tool until `release`."""

    def __init__(self, deployment, *, held=False):
        self.deployment = deployment
        self.file = deployment.folder / f"tally-{next(_numbers)}"
        self._hold = Path(f"{self.file}.hold")
        if held:
            self._hold.touch()

    def send(self, after=None):
        """Start a thread, or continue the thread of another tally."""
        thread = self.deployment.send("tally", str(self.file), after and after.thread)
        self.thread, self.index = thread["id"], thread["number"] - 1
        return self

    def release(self):
        self._hold.unlink()

    def finish_unseen(self):
        """Let the agent run to its end, without asking the server anything."""
        self.release()
        until(lambda: self.counted() == WHOLE_RUN, "the agent to finish")

    def counted(self):
        return Counter(self.file.read_text().split()) if self.file.exists() else Counter()

    def run(self):
        return self.deployment.thread(self.thread)["runs"][self.index]

    def recorded(self):
        return Counter(span["kind"] for span in self.run()["spans"])

    def reach_tool(self):
        until(lambda: self.recorded() == self.counted() == UP_TO_THE_TOOL, "the tool to start")
        return self

    def status(self):
        """How the run ended."""
        return self.deployment.wait(self.thread)["runs"][self.index]["status"]

    def assert_whole(self):
        """The run executed once, and each of its steps was recorded once, in its own thread."""
        assert self.status() == "completed", self.run()
        # A worker that could not deliver its last events sends them from its spool later.
        until(lambda: self.run()["answer"], "the run's last events")
        until(lambda: self.recorded().total() >= WHOLE_RUN.total(), "the run's last spans")
        assert self.recorded() == self.counted() == WHOLE_RUN
        assert self.run()["answer"] == self.file.name


def hears_of(watcher, runs, seconds=PATIENCE_SECONDS):
    """Wait until a socket has been woken for each of the runs."""
    wanted = {run.thread for run in runs}
    while wanted:
        wanted.discard(json.loads(watcher.recv(seconds))["thread"])
