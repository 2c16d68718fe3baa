"""Real agents' recordings, as the batches that capture would post."""

import itertools
import uuid
from contextlib import suppress

from langchain.agents import create_agent
from langchain.agents.middleware import PIIMiddleware, before_model
from langgraph.checkpoint.memory import InMemorySaver
from msgspec import Raw

from tests.support.script import ask, lookup, script
from tracer.capture.context import assigned
from tracer.capture.local import record
from tracer.recording import wire
from tracer.recording.values import leaves
from tracer.store import door, runs, search, threads
from tracer.store.access.roles import Actor
from tracer.store.ingest import ingest
from tracer.store.models import Run

EMAIL = "maria.lopez@corp.example"
ADMIN = Actor("admin", "admin")


def pii():
    return PIIMiddleware("email", strategy="redact")


def redactor(name, when=""):
    """Replaces a word that no detector knows, in the last message, if that also says `when`."""

    @before_model(name="names")
    def hook(state, runtime):
        last = state["messages"][-1]
        if name in last.text and when in last.text:
            text = last.text.replace(name, "[REDACTED_NAME]")
            return {"messages": [last.model_copy(update={"content": text})]}

    return hook


def talk(*texts, middleware=(), replies=(), name="support", label=None, tools=(lookup,), **config):
    """Hold a conversation. Returns one batch for each run."""
    config["configurable"] = {"thread_id": label or uuid.uuid4().hex}
    with record() as taped:
        agent = create_agent(
            script(*replies), tools, middleware=middleware, name=name, checkpointer=InMemorySaver()
        )
        for text in texts:
            with suppress(ConnectionError):
                agent.invoke(ask(text), config)
            bodies = taped.bodies
    return bodies


def store(*texts, **options):
    """Hold a conversation and ingest it. Returns its thread."""
    return deliver(talk(*texts, **options))


def deliver(bodies):
    for body in bodies:
        ingest(body)
    return Run.objects.get(id=parts(bodies[-1])[0].run).thread


def work(thread, text, middleware=(), replies=()):
    """Queue a run and record it as a worker would. Returns the run and its undelivered batch."""
    run = runs.queue(thread, text=text, author="ana")
    with record() as taped, assigned(run=run.id, thread=thread.id, agent=thread.agent):
        create_agent(script(*replies), [lookup], middleware=middleware).invoke(ask(text))
    return run, taped.bodies[0]


def replay(origin, text, inherited=0, **options):
    thread = threads.create(origin.agent, origin=origin, inherited=inherited, mode="offline")
    return deliver([work(thread, text, **options)[1]])


def parts(body):
    return [wire.read_part(raw) for raw in wire.unpack_batch(body).parts]


def batch(*some, like=None, **fields):
    agents = wire.unpack_batch(like).agents if like else {}
    raws = [each if isinstance(each, Raw) else Raw(wire.encode(each)) for each in some]
    return wire.pack_batch(wire.Batch(wire.FORMAT, raws, agents, **fields))


def piece(body, start, stop):
    """A batch of some of a run's events, with the blobs that come no later than they do."""
    [part] = parts(body)
    events = part.events[start:stop]
    cut = wire.Part(part.run, part.agent, part.thread, part.seq + start, events, part.blobs)
    return batch(cut, like=body)


def split(body, *places):
    edges = [0, *places, len(parts(body)[0].events)]
    return [piece(body, start, stop) for start, stop in itertools.pairwise(edges)]


def place_of(body, wanted):
    events = wire.read_events(parts(body)[0].events)
    return next(place for place, event in enumerate(events) if wanted(event))


def everything_shown(thread):
    """All that the door gives out about a thread, as one text."""
    shown = door.open_thread(thread)
    found = [repr(shown.rows), repr(door.rows(shown.runs))]
    for run, recording in zip(shown.runs, shown.recordings, strict=True):
        found += [repr(door.notes(run)), repr(recording.agent)]
        snapshots = [recording.input, recording.setting, recording.state_after]
        for span in recording.spans:
            found += [repr(span.start), span.text]
            snapshots += [span.input, span.output, span.state_after]
        found += [repr(list(leaves(dict(each)))) for each in snapshots if each]
    return "\n".join(found)


def questions(**filters):
    """What was asked in the runs that the filters find, newest first."""
    page = search.find_runs(search.Filters.parse(filters))
    return [row.summary.question for row in door.rows(page.items)]
