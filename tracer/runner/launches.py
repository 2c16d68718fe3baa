"""Opens the runs that workers do, and remembers the stack that each was given."""

from tracer.runner import sealed
from tracer.runner.models import Launch
from tracer.runner.orders import Stack
from tracer.store import runs
from tracer.store.models import Run, Thread


def open_run(thread: Thread, stack: Stack | None, author: str, text: str = "") -> Run:
    run = runs.queue(thread, text=text, author=author, stack_name=stack.label if stack else "")
    Launch.objects.create(run=run, stack=sealed.dump(thread, stack) if stack else b"")
    return run


def stack(run: Run) -> Stack | None:
    """The run's stack, unmasked; None where it was the one that the agent's code defines."""
    return stacks([run]).get(run.id)


def stacks(of: list[Run]) -> dict[str, Stack]:
    rows = Launch.objects.filter(run__in=of).exclude(stack=b"").select_related("run__thread")
    return {row.run_id: sealed.load(row.run.thread, row.stack, Stack) for row in rows}
