"""What the spans of all six hooks share: their policy, and the state keys that it withholds."""

from collections.abc import Iterable
from operator import is_
from typing import Any

from tracer.capture import context, payloads, policy
from tracer.capture.spans import OpenSpan
from tracer.capture.versions import differing
from tracer.recording.agents import Hook
from tracer.recording.values import WITHHELD


class HookSpan(OpenSpan):
    def __init__(self, place: context.Place, hook: Hook, name: str) -> None:
        scope = place.scope
        own = scope.blueprint.policies.get(name)
        super().__init__(place, hook, name, policy.rules_of_hook(own, scope.journal.options.rules))

    def withhold(self, keys: Iterable[str]) -> None:
        """The hook wrote these state keys. Under a policy on outputs, they are never shown."""
        if self.rules.outputs and self.rules.outputs[0].by != "init":
            written = set(keys) - {"messages", payloads.JUMP}
            self.journal.withheld.update(dict.fromkeys(written, self.name))

    def rebound(self, state: Any, given: payloads.Fields) -> list[str]:
        """The keys that were set to another value since `given` was copied from the state."""
        now = payloads.keys_of(state)
        if len(now) == len(given) and all(map(is_, now.values(), given.values())):
            return []
        new = {key: value for key, value in now.items() if value is not given.get(key)}
        old = self.journal.memory.take({key: given.get(key) for key in new})
        return list(differing(old, self.journal.memory.take(new)))

    def without_withheld(self, state: Any, but_own: bool = False) -> Any:
        """State for a processor, which must not pass on what another policy withheld."""
        if not isinstance(state, dict):
            return state
        writers = self.journal.withheld.copy()
        hidden = {key for key, writer in writers.items() if not (but_own and writer == self.name)}
        return {key: WITHHELD if key in hidden else value for key, value in state.items()}
