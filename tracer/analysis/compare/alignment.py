"""Puts the steps of two runs side by side. Calls are matched first, and hooks between them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from heapq import merge
from typing import Literal

from rapidfuzz.distance import LCSseq

from tracer.analysis.compare.effects import Effect, effects_of
from tracer.analysis.compare.steps import Course, Step

Pair = tuple[Step | None, Step | None]
State = Literal["same", "different", "moved", "idle"]


@dataclass(frozen=True, slots=True)
class Row:
    """One line of the side-by-side view. `idle` is a hook that one run lacks and did nothing."""

    a: int | None
    b: int | None
    state: State
    turn: int
    depths: tuple[int, int]
    fields: tuple[str, ...] = ()
    """For a call that both runs made, the fields that it was sent differently."""


def align(a: Course, b: Course) -> list[Row]:
    unmatched = a.unmatched(b) | b.unmatched(a)
    effects_a, effects_b = _effects_by_span(a), _effects_by_span(b)
    pairs = pair_steps(a, b)
    alone_a = {_place(x) for x, y in pairs if x and not y}
    moved = alone_a & {_place(y) for x, y in pairs if y and not x}
    rows = []
    for x, y in pairs:
        step = x or y
        assert step is not None
        did_a, did_b = effects_a[x.span.id] if x else [], effects_b[y.span.id] if y else []
        state: State = "same"
        if x in unmatched or y in unmatched or (x and y and did_a != did_b):
            state = "different"
        elif not (x and y):
            if step.span.is_call or _place(step) in moved:
                state = "moved"
            else:
                state = "different" if did_a or did_b else "idle"
        is_sent = x and y and step.span.is_call and state == "different"
        rows.append(
            Row(
                x.span.id if x else None,
                y.span.id if y else None,
                state,
                step.turn,
                ((x or step).depth, (y or step).depth),
                sent_differently(a, x, b, y) if x and y and is_sent else (),
            )
        )
    return rows


def sent_differently(a: Course, x: Step, b: Course, y: Step) -> tuple[str, ...]:
    first, second = a.sent(x.span), b.sent(y.span)
    return tuple(name for name in first | second if first.get(name) != second.get(name))


def pair_steps(a: Course, b: Course) -> list[Pair]:
    """Every step of both runs once, each run in its own order."""
    return list(_refine(a.steps, b.steps, (_same_call, _like_call, _same_hook, _place)))


def common_places(a: Sequence[Hashable], b: Sequence[Hashable]) -> Iterator[tuple[int, int]]:
    """The places of a longest common subsequence. None matches nothing; repeats match in order."""
    numbers: dict[Hashable, int] = {}

    def numbered(keys: Sequence[Hashable], side: str) -> list[int]:
        seen: Counter[Hashable] = Counter()
        result = []
        for key in keys:
            seen[key] += 1
            unique = (side if key is None else key, seen[key])
            result.append(numbers.setdefault(unique, len(numbers)))
        return result

    for block in LCSseq.opcodes(numbered(a, "\0a"), numbered(b, "\0b")).as_matching_blocks():
        for offset in range(block.size):
            yield block.a + offset, block.b + offset


def _refine(
    a: list[Step], b: list[Step], keys: Sequence[Callable[[Step], Hashable]]
) -> Iterator[Pair]:
    """Match by the first key, then match what lies between those matches by the next."""
    if not (a and b and keys):
        alone: tuple[list[Pair], ...] = [(x, None) for x in a], [(None, y) for y in b]
        yield from merge(*alone, key=_when)
        return
    from_a = from_b = 0
    for at_a, at_b in common_places(list(map(keys[0], a)), list(map(keys[0], b))):
        yield from _refine(a[from_a:at_a], b[from_b:at_b], keys[1:])
        yield a[at_a], b[at_b]
        from_a, from_b = at_a + 1, at_b + 1
    yield from _refine(a[from_a:], b[from_b:], keys[1:])


def _when(pair: Pair) -> tuple[int, ...]:
    """What hooks do at one point of the loop comes before the call that they surround."""
    step = pair[0] or pair[1]
    assert step is not None
    return *step.moment, step.span.is_call and not step.span.caller


def _same_call(step: Step) -> Hashable:
    return (_like_call(step), step.subject) if step.span.is_call else None


def _like_call(step: Step) -> Hashable:
    if not step.span.is_call:
        return None
    caller, outermost = step.span.caller, step.span
    while outermost.parent and outermost.start.attempt:
        outermost = outermost.parent
    # By the tool that the model asked for, which a wrap hook may have swapped for another.
    tool = (outermost.start.tool or outermost.name) if step.span.kind == "tool" else None
    return step.turn, tool, caller and (caller.kind, caller.name)


def _same_hook(step: Step) -> Hashable:
    return None if step.span.is_call else (_place(step), step.subject)


def _place(step: Step) -> Hashable:
    caller = step.span.caller
    return step.turn, step.span.kind, step.span.name, caller and caller.name


def _effects_by_span(course: Course) -> dict[int, list[Effect]]:
    found: dict[int, list[Effect]] = defaultdict(list)
    for effect in effects_of(course):
        if effect.span:
            found[effect.span.id].append(effect)
    return found
