"""Edits and checks stacks. A stack that leaves here fits the workers' catalogue."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from msgspec.structs import replace

from tracer import limits
from tracer.errors import InvalidError, TooLargeError
from tracer.runner import catalog, checking, launches, saved_stacks, vetting
from tracer.runner.catalog import listed, spelled
from tracer.runner.orders import Entry as Entry
from tracer.runner.orders import Stack as Stack
from tracer.runner.python import as_python as as_python
from tracer.store import threads
from tracer.store.models import Thread


@dataclass(frozen=True)
class Edit:
    """Changes to a stack, applied in the order of these fields."""

    stack: str = ""
    """A saved stack to start from, as `NAME` or `NAME@VERSION`."""
    without: Sequence[str] = ()
    add: Sequence[str] = ()
    """Each is `NAME` or `NAME={JSON arguments}`, and goes to the end."""
    order: Sequence[str] = ()
    """These take the places that they hold between them, in this order."""
    model: str = ""


def own(agent: str) -> Stack:
    """The stack as the agent's code now defines it."""
    found = catalog.agent(agent)
    return Stack(found.name, tuple(Entry(each.name) for each in found.code.stack))


def current(thread: Thread) -> Stack:
    """The stack of the thread's last run."""
    last = threads.runs(thread)[-1:]
    return (launches.stack(last[0]) if last else None) or own(thread.agent)


def resolve(thread: Thread, edit: Edit) -> Stack:
    """The stack that results from editing the thread's own."""
    return edited(current(thread), edit)


def edited(stack: Stack, edit: Edit) -> Stack:
    if edit.stack.strip():
        stack = replace(saved_stacks.get(edit.stack), agent=stack.agent)
    _limit(len(stack.entries) + len(edit.add))
    dropped = {_place(stack.entries, name, "without") for name in edit.without if name.strip()}
    entries = [entry for place, entry in enumerate(stack.entries) if place not in dropped]
    entries += [_added(stack.agent, text) for text in edit.add if text.strip()]
    places = [_place(entries, name, "order") for name in edit.order if name.strip()]
    if len(set(places)) < len(places):
        _refuse("order", "The order names one middleware twice.")
    for place, entry in zip(sorted(places), [entries[place] for place in places], strict=True):
        entries[place] = entry
    result = Stack(stack.agent, tuple(entries), edit.model.strip() or stack.model)
    return checked(stack if result.is_like(stack) else result)


def checked(stack: Stack) -> Stack:
    """The stack with every name as the catalogue spells it, or an `InvalidError`.

    The error's fields are `model`, `entries.PLACE` and `entries.PLACE.ARGUMENT`, from place 0.
    """
    _limit(len(stack.entries))
    agent = catalog.agent(stack.agent)
    offers = catalog.offers(agent.name) if any(each.offer for each in stack.entries) else []
    entries: dict[str, Entry] = {}
    fields, sentences = {}, []
    for place, given in enumerate(stack.entries):
        entry, problems = _offered(given, offers) if given.offer else _own(given, agent)
        if not problems and _may_refuse(entry, offers):
            problems = vetting.problems(agent.name, entry)
        if entry.name in entries:
            problems[""] = "It is in the stack twice, and LangChain needs distinct names."
        entries[entry.name] = entry
        for argument, problem in problems.items():
            fields[f"entries.{place}.{argument}".rstrip(".")] = problem
            sentences.append(f"{entry.name}{argument and f', {argument}'}: {problem}")
    model = ""
    if stack.model:
        chat = [each.name for each in catalog.models(agent.name) if not each.decides]
        if not (model := spelled(stack.model, chat) or ""):
            fields["model"] = f'There is no model "{stack.model}". Choose among: {listed(chat)}.'
            sentences.append(fields["model"])
    if fields:
        raise InvalidError(" ".join(sentences), fields)
    return replace(stack, agent=agent.name, entries=tuple(entries.values()), model=model)


def _place(entries: Sequence[Entry], typed: str, field: str) -> int:
    names = [entry.name for entry in entries]
    offers = [entry.offer for entry in entries]
    for choices in (names, offers):
        if (found := spelled(typed, choices)) and choices.count(found) == 1:
            return choices.index(found)
    _refuse(field, f'The stack has no middleware named "{typed}". It has: {listed(names)}.')


def _added(agent: str, text: str) -> Entry:
    name, _, body = (part.strip() for part in text.partition("="))
    if not body and (found := spelled(name, own(agent).names)):
        return Entry(found)
    arguments: Any = checking.parsed(body or "{}", f"The arguments of {name}")
    if not isinstance(arguments, dict):
        _refuse("add", f'The arguments of {name} must be a JSON object, as in {{"name": 1}}.')
    entry = Entry(name, name or "(no name)", arguments)
    return _offered(entry, catalog.offers(agent))[0]


def _own(entry: Entry, agent: catalog.Agent) -> tuple[Entry, checking.Problems]:
    names = [each.name for each in agent.code.stack]
    if found := spelled(entry.name, names):
        return Entry(found), {}
    return entry, {"": f"The agent {agent.name} has no such middleware. It has: {listed(names)}."}


def _offered(entry: Entry, offers: list[catalog.Offer]) -> tuple[Entry, checking.Problems]:
    by_name = {each.name: each for each in offers}
    if not (found := spelled(entry.offer, by_name)):
        problem = f"The catalogue has no such middleware. It has: {listed(by_name)}."
        return replace(entry, name=entry.offer), {"": problem}
    offer = by_name[found]
    arguments = checking.bounded(entry.arguments, f"The arguments of {found}")
    problems = checking.argument_problems(offer, arguments)
    return Entry(offer.name_with(arguments), found, arguments), problems


def _may_refuse(entry: Entry, offers: list[catalog.Offer]) -> bool:
    """What the built-ins require is known to `checking`."""
    return bool(entry.arguments) and entry.offer in {o.name for o in offers if not o.builtin}


def _limit(size: int) -> None:
    if size > limits.STACK_SIZE:
        raise TooLargeError(f"A stack holds {limits.STACK_SIZE} middleware at most.")


def _refuse(field: str, message: str) -> NoReturn:
    raise InvalidError.about(field, message)
