"""Middleware that count their own invocations, for comparing with what was recorded."""

from collections import Counter

from langchain.agents.middleware import AgentMiddleware

from tracer.recording.agents import NODE_HOOKS, WRAP_HOOKS
from tracer.recording.wire import read_part, unpack_batch


def counting(name, counts, hooks=NODE_HOOKS + WRAP_HOOKS, asynchronous=False):
    def method(hook):
        def node(self, state, runtime):
            counts[name, hook] += 1

        def wrap(self, request, handler):
            counts[name, hook] += 1
            return handler(request)

        async def anode(self, state, runtime):
            counts[name, hook] += 1

        async def awrap(self, request, handler):
            counts[name, hook] += 1
            return await handler(request)

        return [[node, wrap], [anode, awrap]][asynchronous][hook in WRAP_HOOKS]

    methods = {"a" * asynchronous + hook: method(hook) for hook in hooks}
    return type(name, (AgentMiddleware,), methods)()


def hook_counts(*runs):
    return Counter((s.name, s.kind) for run in runs for s in run.spans if not s.is_call)


def only(run, kind, name=None):
    [span] = [each for each in run.spans if each.kind == kind and name in (None, each.name)]
    return span


def sent(bodies):
    """All that left the process, uncompressed."""
    batches = [unpack_batch(body) for body in bodies]
    parts = [bytes(part) for batch in batches for part in batch.parts]
    return b"".join([*parts, *(code for batch in batches for code in batch.agents.values())])


def parts(bodies):
    return [read_part(part) for body in bodies for part in unpack_batch(body).parts]
