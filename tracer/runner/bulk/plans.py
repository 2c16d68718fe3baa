"""What a check does to each thread's stack."""

from dataclasses import replace as edit_with

from msgspec import Struct
from msgspec.structs import replace

from tracer.analysis.wording import listed
from tracer.runner import catalog, saved_stacks, stacks
from tracer.runner.orders import Options, Stack
from tracer.runner.stacks import Edit
from tracer.store.models import Thread


class Plan(Struct, frozen=True):
    """Each thread is replayed with `stack`, or else with its own, and `edit` applied to that."""

    stack: Stack | None = None
    edit: Edit = Edit()
    options: Options = Options()

    def stack_for(self, thread: Thread) -> Stack:
        return stacks.edited(self.stack or stacks.current(thread), self.edit)

    def pinned(self, agent: str) -> "Plan":
        """With its saved stack as it is now, so that a new version cannot change a check midway."""
        if not self.edit.stack.strip():
            return self
        stack = replace(saved_stacks.get(self.edit.stack), agent=agent)
        return replace(self, stack=stack, edit=edit_with(self.edit, stack=""))


def describe(old: Stack, new: Stack) -> str:
    """How one stack departs from another, as a title."""
    if new.label:
        return f"With the stack {new.label}"
    before = {entry.name: entry for entry in old.entries}
    kept = [entry for entry in new.entries if entry.name in before]
    changes = {
        "without": [name for name in old.names if name not in new.names],
        "with": [name for name in new.names if name not in before],
        "with other arguments for": [each.name for each in kept if each != before[each.name]],
        "on the model": [new.model or catalog.agent(new.agent).code.model]
        if new.model != old.model
        else [],
    }
    parts = [f"{words} {listed(names)}" for words, names in changes.items() if names]
    if [each.name for each in kept] != [name for name in old.names if name in new.names]:
        parts.append("in another order")
    title = ", ".join(parts) or "the same stack, on today's code"
    return title[0].upper() + title[1:]
