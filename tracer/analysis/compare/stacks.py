"""How the stacks of two runs differ."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tracer.analysis.compare.alignment import common_places
from tracer.analysis.compare.identity import identity_of
from tracer.recording.runs import Recording


@dataclass(frozen=True, slots=True)
class StackChange:
    """One middleware of either stack. `a` and `b` are its places, from 1."""

    name: str
    a: int | None
    b: int | None
    moved: bool = False
    arguments: tuple[str, ...] = ()
    """The names of the arguments that differ."""
    code_changed: bool = False

    @property
    def labels(self) -> list[str]:
        """What happened to it, in a word or two each. Empty if nothing did."""
        facts = {
            "added": self.a is None,
            "removed": self.b is None,
            "moved": self.moved,
            "reconfigured": bool(self.arguments),
            "code changed": self.code_changed,
        }
        return [label for label, holds in facts.items() if holds]


def stack_diff(a: Recording, b: Recording) -> list[StackChange]:
    """Every middleware of both stacks, in the order of the second, with removed ones in place."""
    names_a, names_b = ([each.name for each in run.agent.stack] for run in (a, b))
    in_place = {names_a[at] for at, _ in common_places(names_a, names_b)}
    changes = []
    for place, code in enumerate(b.agent.stack, 1):
        name, old = code.name, a.agent.middleware(code.name)
        if old is None:
            changes.append(StackChange(name, None, place))
            continue
        first, second = arguments_of(a, name), arguments_of(b, name)
        arguments = tuple(
            str(key)
            for key in {**first, **second}
            if identity_of(first.get(key)) != identity_of(second.get(key))
        )
        recoded = old.fingerprint != code.fingerprint
        moved = name not in in_place
        changes.append(StackChange(name, names_a.index(name) + 1, place, moved, arguments, recoded))
    for at, name in enumerate(names_a):
        if name not in names_b:
            changes.insert(at, StackChange(name, at + 1, None))
    return changes


def arguments_of(run: Recording, middleware: str) -> Mapping[str, Any]:
    everyones = run.setting.get("arguments") if run.setting else None
    own = everyones.get(middleware) if isinstance(everyones, dict) else None
    return own if isinstance(own, dict) else {}
