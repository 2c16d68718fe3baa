"""A worker inside the test's process, so that a test can define its agent where it uses it.

Jobs run as they do under Celery: in a forked process that records over HTTP.
"""

from pathlib import Path

from langchain.agents import create_agent

from tracer import registry
from tracer.capture.local import record
from tracer.runner import catalog, comparing, jobs, queue, replays, stacks
from tracer.runner.worker import describing
from tracer.runner.worker.supervising import supervise
from tracer.store import door, ingest, raw, threads
from tracer.store.models import Thread

_EDITS = ("stack", "without", "add", "order", "model")


class Marks:
    """Counts what happens in other processes."""

    def __init__(self, file: Path):
        self._file = file
        file.touch()

    def add(self, word):
        with self._file.open("a") as marks:
            marks.write(f"{word}\n")

    def all(self):
        return self._file.read_text().splitlines()


class Played:
    """A thread as it stands."""

    def __init__(self, thread):
        self.thread = threads.get(thread.id)
        self.runs = threads.runs(self.thread)
        self.recordings = list(raw.recordings(self.thread))
        self.statuses = [run.status for run in self.runs]
        self.answers = [each.answer and each.answer.text for each in self.recordings]
        self.spans = [span for each in self.recordings for span in each.spans]
        self.calls = [span for span in self.spans if span.is_call]
        own = [span for each in self.recordings[self.thread.inherited :] for span in each.spans]
        self.sources = [span.end.source for span in own if span.is_call and span.end]
        self.reason = door.rows(self.runs[-1:])[0].stop_reason

    @property
    def comparison(self):
        return comparing.pair(self.thread.origin_id, self.thread.id).comparison

    def sent(self, call=-1):
        """The texts that one of the model calls was sent."""
        models = [span for span in self.calls if span.kind == "model"]
        return [message.text for message in models[call].input.messages]

    def assert_identical(self):
        assert self.comparison.identical, (self.comparison.first_difference, self.reason)
        assert set(self.sources) <= {"recorded"}


class Bench:
    def agent(self, model, tools=(), middleware=(), **arguments):
        """Register the agent that the other methods use."""
        self.register(
            lambda: create_agent(model, tools, middleware=middleware, name="agent", **arguments)
        )

    def register(self, factory):
        registry.AGENTS["agent"] = factory
        self.publish()

    def publish(self):
        catalog.publish("bench", describing.describe())

    def work(self):
        while job := queue.claim("bench", bulk_slots=1):
            supervise(job)

    def send(self, *texts, to=None, **options):
        thread = to and to.thread
        for text in texts:
            thread = jobs.send("agent", text, thread=thread, author="test", **options).thread
        self.work()
        return Played(thread)

    def resume(self, played, decision):
        jobs.resume(played.thread, decision, "test")
        self.work()
        return Played(played.thread)

    def outside(self, program):
        """Record `program(agent)` as a user's own process would."""
        with record() as taped:
            program(registry.AGENTS["agent"]())
        for body in taped.bodies:
            ingest.ingest(body)
        return Played(Thread.objects.latest("created"))

    def replay(self, played, **options):
        edit = stacks.Edit(**{key: options.pop(key) for key in _EDITS if key in options})
        stack = stacks.resolve(played.thread, edit)
        thread = replays.start(played.thread, stack, replays.Options(**options), "test")
        self.work()
        return Played(thread)
